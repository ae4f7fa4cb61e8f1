"""All that Tenon needs of JAX and that has no public interface.

Each name is looked up by the work that needs it, so a later JAX that lacks one loses only that.
"""

import contextlib
import functools
import importlib
import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from tenon._native import Error
from tenon._sources import JAX_RANGE


@contextlib.contextmanager
def _as_tested() -> Iterator[None]:
    try:
        yield
    except (ImportError, AttributeError, LookupError, TypeError) as error:
        raise Error(
            f"JAX {jax.__version__} has changed something that Tenon relies on "
            f"({type(error).__name__}: {error}); Tenon was tested with JAX {JAX_RANGE[0]} to "
            f"{JAX_RANGE[1]}, so install one of those, or a later Tenon"
        ) from error


def _find(path: str) -> Any:
    module, _, name = path.rpartition(".")
    with _as_tested():
        return getattr(importlib.import_module(module), name)


# Tracing and lowering


def find_trace_context() -> Callable[[], Hashable]:
    """The function that gives each of JAX's settings that a trace depends on."""
    return _find("jax._src.config.trace_context")


def lower_for_cpu(traced: jax.stages.Traced) -> jax.stages.Lowered:
    """Leaves the arrays that functions close over where they are used, as an export does."""
    with _as_tested():
        parameters = _find("jax.interpreters.mlir.LoweringParameters")(
            hoist_constants_as_args=False
        )
        lower: Any = traced.lower
        inspect.signature(lower).bind(_private_parameters=parameters)
    return lower(lowering_platforms=("cpu",), _private_parameters=parameters)


class Lowering(NamedTuple):
    """`text` takes those leaves of the function's arguments whose positions are `kept`."""

    text: str
    kept: list[int]
    callbacks: list[Callable[..., Any]]
    has_references: bool


def read_lowering(lowered: jax.stages.Lowered) -> Lowering:
    with _as_tested():
        lowering: Any = lowered._lowering
        facts, constants = lowering.compile_args, lowering.const_args
        count = len(constants)
        return Lowering(
            _print_with_constants(lowered.compiler_ir(), constants, facts["global_in_avals"])
            if constants
            else lowered.as_text(debug_info=True),
            sorted(index - count for index in facts["kept_var_idx"] if index >= count),
            list(facts["host_callbacks"]),
            facts["mut"] is not None,
        )


def _print_with_constants(module: Any, constants: Sequence[Any], avals: Sequence[Any]) -> str:
    """Puts back the closed-over arrays that JAX has made into arguments of `@main`."""
    from jax.interpreters.mlir import ir, ir_constant

    # JAX keeps the module, for other lowerings too.
    copy = module.operation.clone()
    main: Any = ir.SymbolTable(copy)["main"]
    body, attributes = main.entry_block, list(main.arg_attrs)
    hoisted = [index for index, given in enumerate(attributes) if "jax.const" in given]
    with module.context, main.location, ir.InsertionPoint.at_block_begin(body):
        for index, constant, aval in zip(hoisted, constants, avals[: len(constants)], strict=True):
            body.arguments[index].replace_all_uses_with(ir_constant(constant, aval=aval))
        for index in reversed(hoisted):
            body.erase_argument(index)
            del attributes[index]
        signature = ir.FunctionType.get(list(body.arguments.types), main.type.results)
        main.attributes["function_type"] = ir.TypeAttr.get(signature)
        main.arg_attrs = ir.ArrayAttr.get(attributes)
    return copy.get_asm(enable_debug_info=True)


# The backend


def make_client(name: str, plugin: Path, options: dict[str, Any]) -> Any:
    if not _find("jaxlib.xla_client.pjrt_plugin_loaded")(name):
        table = _find("jaxlib.xla_client.load_pjrt_plugin_dynamically")(name, str(plugin))
        _find("jaxlib._profiler.register_plugin_profiler")(table)
        _find("jaxlib.xla_client.initialize_pjrt_plugin")(name)
    return _find("jaxlib.xla_client.make_c_api_client")(name, options)


def get_started_client(name: str) -> Any:
    """For the factory of another backend, in which `get_backend` would wait for itself."""
    return _find("jax._src.xla_bridge._backends")[name]


def watch_ffi_targets(on_target: Callable[[str, object], None]) -> None:
    """Reports each typed FFI handler that is ever registered for the CPU, but for jaxlib's own."""
    typed = 1
    register = _find("jaxlib._jax.register_custom_call_target")
    tables = (_find(f"jaxlib.{module}.registrations")() for module in ("lapack", "cpu_sparse"))
    shipped = {name for table in tables for name, *_ in table["cpu"]}

    # A platform has one handler, so this one also does the work of the CPU backend's.
    def add(
        name: str, handler: Any, platform: str, /, api_version: int = 0, traits: Any = 0
    ) -> None:
        register(name, handler, platform, api_version, traits)
        if api_version == typed and name not in shipped:
            on_target(name, handler)

    _find("jaxlib.xla_client.register_custom_call_handler")("cpu", add)


def wrap_dlpack_import(wrapper: Callable[..., Any]) -> None:
    """`wrapper` gets jaxlib's function, and then its arguments: tensor, device, stream, copy..."""
    original = _find("jaxlib._jax.dlpack_managed_tensor_to_buffer")
    _find("jaxlib._jax").dlpack_managed_tensor_to_buffer = functools.partial(wrapper, original)


@functools.cache
def _find_mesh_settings() -> tuple[Any, Any, Any]:
    # They moved from the one module to the other.
    config = _find("jax._src.config")
    home = "jax._src.config" if hasattr(config, "device_context") else "jax._src.mesh"
    with _as_tested():
        unset = _find("jaxlib._jax.config").unset
    return _find(f"{home}.device_context"), _find(f"{home}.abstract_mesh_context_manager"), unset


def call_without_mesh(function: Callable[..., Any], *arguments: object) -> Any:
    """`jax.set_mesh(None)` would refuse to run under an eager `shard_map`."""
    concrete, abstract, unset = _find_mesh_settings()
    before = concrete.swap_local(unset), abstract.swap_local(unset)
    try:
        return function(*arguments)
    finally:
        concrete.set_local(before[0])
        abstract.set_local(before[1])


def check_compiler_options(serialized: bytes) -> None:
    """Only XLA knows its options, so its CPU client judges those of a `CompileOptionsProto`."""
    options = _find("jaxlib.xla_client.CompileOptions")
    # XLA stops at the first that it refuses, and so this one keeps it from compiling or dumping.
    last = "the end of Tenon's check"
    with _as_tested():
        trial = options()
        given = options.ParseFromString(serialized).env_option_overrides
        trial.env_option_overrides = [*sorted(given), (last, True)]
        client = _find("jaxlib.xla_client.make_cpu_client")(num_devices=1)
        devices = _find("jaxlib.xla_client.DeviceList")(tuple(client.devices()))
        try:
            client.compile_and_load("func.func @main() { return }", devices, trial)
        except jax.errors.JaxRuntimeError as error:
            if last not in str(error):
                raise Error(str(error).removeprefix("INVALID_ARGUMENT: ")) from None


def serve_analyses(client: Any) -> None:
    """Has `as_text` and `cost_analysis` give what the plug-in of `client` finds.

    JAX takes a plug-in's text only as HLO, which it then asks for after every compilation, and asks
    no plug-in for the cost of a `Lowered`. So the text comes with the costs, as "program".
    """

    def replace(owner: str, method: str, get_client: Any, answer: Callable[[Any], Any]) -> None:
        stage = _find(f"jax._src.interpreters.pxla.{owner}")
        with _as_tested():
            original = getattr(stage, method)

        @functools.wraps(original)
        def choose(self: Any) -> Any:
            return answer(self) if get_client(self) is client else original(self)

        setattr(stage, method, choose)

    def get_runner(compiled: Any) -> Any:
        return getattr(compiled.xla_extension_executable(), "client", None)

    def get_text(compiled: Any) -> Any:
        return compiled.xla_extension_executable().cost_analysis()["program"]

    def get_costs(compiled: Any) -> dict[str, float]:
        found = compiled.xla_extension_executable().cost_analysis()
        return {key: float(count) for key, count in sorted(found.items()) if key != "program"}

    replace("MeshExecutable", "as_text", get_runner, get_text)
    replace("MeshExecutable", "cost_analysis", get_runner, get_costs)
    replace(
        "MeshComputation",
        "cost_analysis",
        lambda lowered: lowered.compile_args.get("backend"),
        lambda lowered: get_costs(lowered.compile()),
    )
