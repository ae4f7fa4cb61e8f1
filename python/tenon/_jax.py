"""Everything that needs JAX."""

import functools
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax._src.config import trace_context
from jax.extend.backend import register_backend_cache

from tenon._native import Error, Executable, Source
from tenon._registry import Op

Compiler = Callable[[jax.stages.Lowered], Executable]

# Each library takes several of the 65,530 mappings that Linux allows a process.
_MAX_SPECIALIZATIONS = 512


def read(program: object) -> Source | None:
    """The source of one of JAX's own objects, or None for anything else."""
    if isinstance(program, jax.export.Exported):
        source = Source(bytes(program.mlir_module_serialized), f"<exported {program.fun_name}>")
        _describe(
            source,
            program.platforms,
            program.in_avals,
            program.in_tree,
            program.module_kept_var_idx,
        )
        return source
    if isinstance(program, jax.stages.Lowered):
        source = Source(program.as_text(debug_info=True).encode(), "<lowered>")
        # JAX has no public record of the arguments that lowering dropped.
        lowering: Any = program._lowering
        kept = sorted(lowering.compile_args["kept_var_idx"])
        _describe(source, (), jax.tree.leaves(program.in_avals), program.in_tree, kept)
        source.callbacks = list(lowering.compile_args["host_callbacks"])
        return source
    return None


def trace(function: Callable[..., Any], op: Op) -> Source:
    """The source of a function of the operands of `op`."""
    # JAX would narrow 64-bit types that the program already has.
    with jax.enable_x64(False):
        dtypes = [array.dtype for array in op.operands + op.results]
        is_wide = any(jax.dtypes.canonicalize_dtype(dtype) != dtype for dtype in dtypes)
    x64 = is_wide or jax.enable_x64.value
    jitted = jax.jit(function)
    with jax.enable_x64(x64):
        if any(None in array.shape for array in op.operands):
            source = read(_export(jitted, op))
        else:
            operands = (jax.ShapeDtypeStruct(array.shape, array.dtype) for array in op.operands)
            source = read(jitted.trace(*operands).lower(lowering_platforms=("cpu",)))
    assert source is not None
    source.callbacks = [functools.partial(_call_with_x64, x64, f) for f in source.callbacks]
    return source


def _export(jitted: Any, op: Op) -> jax.export.Exported:
    """Exports with the run-time extents of `op`, whose types do not say which are equal."""

    def export(symbol: str) -> jax.export.Exported:
        scope, operands = jax.export.SymbolicScope(), []
        for index, array in enumerate(op.operands):
            extents = (
                symbol.format(operand=index, axis=axis) if n is None else str(n)
                for axis, n in enumerate(array.shape)
            )
            shape = jax.export.symbolic_shape(",".join(extents), scope=scope)
            operands.append(jax.ShapeDtypeStruct(shape, array.dtype))
        return jax.export.export(jitted, platforms=["cpu"])(*operands)

    try:
        return export("operand{operand}_axis{axis}")
    except (TypeError, ValueError):
        # The export asserts what this assumes.
        return export("axis{axis}")


def _call_with_x64(x64: bool, callback: Callable[..., Any], *arguments: Any) -> Any:
    with jax.enable_x64(x64):
        return callback(*arguments)


def _leaf_paths(tree: Any, path: str = "") -> Iterator[str]:
    """Walks the structure alone, since a custom node may refuse to hold anything but arrays."""
    if (node := tree.node_data()) is None:
        yield path
        return
    kind, keys = node
    for index, child in enumerate(tree.children()):
        yield from _leaf_paths(child, f"{path}[{str(keys[index] if kind is dict else index)!r}]")


def _describe(
    source: Source, platforms: Sequence[str], avals: Sequence[Any], tree: Any, kept: Sequence[int]
) -> None:
    arguments = []
    paths = _leaf_paths(tree) if len(kept) < len(avals) else [""] * len(avals)
    for aval, path in zip(avals, paths, strict=True):
        dtype, shape = aval.dtype, aval.shape
        if _is_key(dtype):
            words = jax.eval_shape(jax.random.key_data, jax.ShapeDtypeStruct((), dtype))
            dtype, shape = words.dtype, shape + words.shape
        elif dtype == jax.dtypes.float0:
            dtype = np.dtype(bool)
        arguments.append((dtype, [n if isinstance(n, int) else -1 for n in shape], path))
    source.describe_export(platforms, arguments, kept)


def _is_key(dtype: Any) -> bool:
    return bool(jax.numpy.issubdtype(dtype, jax.dtypes.prng_key))


def _conversion_in(example: Any, dtype: Any) -> Callable[[Any], Any] | None:
    """What makes an argument like `example` into an array of `dtype`, if it is not one."""
    if _is_key(dtype):
        return jax.random.key_data
    if dtype == jax.dtypes.float0:
        return lambda value: np.zeros(value.shape, bool)
    if isinstance(example, np.ndarray | np.generic | jax.Array) and example.dtype == dtype:
        return None
    return functools.partial(np.asarray, dtype=dtype)


def _conversion_out(dtype: Any) -> Callable[[Any], Any] | None:
    """What makes a result into a value of `dtype`, if it is not one."""
    if _is_key(dtype):
        return functools.partial(jax.random.wrap_key_data, dtype=dtype)
    if dtype == jax.dtypes.float0:
        return lambda value: np.zeros(value.shape, dtype)
    return None


def _check_finite(results: list[Any]) -> None:
    for setting, name, is_invalid in (
        (jax.debug_nans, "nan", np.isnan),
        (jax.debug_infs, "inf", np.isinf),
    ):
        for index, result in enumerate(results):
            if setting.value and is_invalid(result).any():
                raise FloatingPointError(f"invalid value ({name}) encountered in result {index}")


class _Specialization:
    """A function compiled for one signature, from leaves to a pytree."""

    def __init__(self, lowered: jax.stages.Lowered, examples: list[Any], compiler: Compiler):
        self.executable = compiler(lowered)
        results, self.tree = jax.tree.flatten(lowered.out_info)
        pairs = zip(examples, jax.tree.leaves(lowered.in_avals), strict=True)
        before = (_conversion_in(example, aval.dtype) for example, aval in pairs)
        after = (_conversion_out(result.dtype) for result in results)
        self.before = [(index, convert) for index, convert in enumerate(before) if convert]
        self.after = [(index, convert) for index, convert in enumerate(after) if convert]

    def __call__(self, leaves: list[Any]) -> Any:
        for index, convert in self.before:
            leaves[index] = convert(leaves[index])
        returned = self.executable(*leaves)
        results = list(returned) if isinstance(returned, tuple) else [returned]
        if jax.debug_nans.value or jax.debug_infs.value:
            _check_finite(results)
        for index, convert in self.after:
            results[index] = convert(results[index])
        return jax.tree_util.tree_unflatten(self.tree, results)


def _signature(leaf: Any) -> tuple[Any, ...]:
    if type(leaf) is np.ndarray:
        return leaf.dtype, leaf.shape
    if isinstance(leaf, jax.core.Tracer):
        raise Error("a tenon.jit function cannot be traced; apply tenon.jit outermost")
    try:
        return type(leaf), getattr(leaf, "dtype", None), jax.typeof(leaf)
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"an argument of type {type(leaf).__name__} is not an array: {error}") from None


def jit(function: Callable[..., Any], compiler: Compiler) -> Callable[..., Any]:
    jitted = jax.jit(function)
    lock = threading.RLock()

    @functools.lru_cache(_MAX_SPECIALIZATIONS)
    def get_slot(key: Hashable) -> list[_Specialization]:
        return []

    # `jax.clear_caches` makes `jax.jit` trace again.
    register_backend_cache(get_slot, "tenon.jit")

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        leaves, tree = jax.tree_util.tree_flatten((args, kwargs))
        # The context has each of JAX's settings that a trace depends on.
        key = (tree, trace_context(), *map(_signature, leaves))
        if not (slot := get_slot(key)):
            with lock:
                if not (slot := get_slot(key)):
                    lowered = jitted.trace(*args, **kwargs).lower(lowering_platforms=("cpu",))
                    slot.append(_Specialization(lowered, leaves, compiler))
        return slot[0](leaves)

    return call
