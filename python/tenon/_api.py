from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, Unpack, overload

from tenon import _native
from tenon._native import Error, Executable, Module
from tenon._options import (
    BackendOptions,
    BuildOptions,
    CompileOptions,
    ExamineOptions,
    JitOptions,
    Options,
    thread_limit,
)
from tenon._reports import Inspection, Profile, Verification
from tenon._sources import FilePath, Source, import_jax, read

_ARGUMENT_ROLES = "static_argnums", "static_argnames", "donate_argnums", "donate_argnames"


def parse(source: Source) -> Module:
    """Read and verify a program.

    `source` is StableHLO text, the bytes or the path of a model file, or JAX's `Exported` or
    `Lowered`. A `str` that names a file is a path.
    """
    return source if isinstance(source, Module) else _native.parse(read(source))


def compile(source: Source, **options: Unpack[CompileOptions]) -> Executable:
    """Compile what `parse` accepts, or load a library from a path that ends in ".so".

    A program with symbolic dimensions is compiled when it is called, once for each list of shapes.

    Args:
        bind: Weights, which fix the arguments that they name: the path of a .safetensors or .npz
            file, a list of paths, or a dict of arrays by name, which may be nested.
        cache: False neither reads nor fills the cache of compiled libraries on disk.
        threads: The most threads that a call uses. By default, as many as the process may use.
        function: The function to compile. By default `main`, or the only public one.
        platform_index: The position of "cpu" among the platforms of an export, if `source` is its
            bare artifact or text, which do not name them.
        optimize: False gives plain, unfused, scalar code.
        inexact_convolutions: True allows a faster algorithm for 3x3 convolutions, whose sums are
            inexact and which spreads a NaN or an outlier to neighbouring outputs.
        cpu: LLVM's name for the CPU to compile for. By default, this machine's.
        dump: A folder that receives the program after each phase.
        registry: Python handlers for composites and custom calls.
        kernels: XLA FFI handlers by "NAME" or "NAME@VERSION". Each is "LIB.so:SYMBOL", a capsule,
            or a dict of capsules by stage.
        plugins: Paths of plug-ins with C++ handlers.
        rules: Paths of Transform scripts, which run on the program in order.
        trust_rules: True lets the rules use ops that nothing checks, as if they were native code.
    """
    return Options.accept("compile", CompileOptions, options).compile(source)


def build(
    source: Source | Mapping[str, Source],
    path: FilePath,
    *,
    side_file: bool = False,
    soname: str | None = None,
    target: str | None = None,
    **options: Unpack[BuildOptions],
) -> None:
    """Write a library and its C header, as `tenon compile` does. It need not run on this machine.

    The options that are not listed are those of `compile`, and apply to each program.

    Args:
        source: A program, or a dict of programs by the names that their functions get. Equal
            weights are stored once.
        path: The library's file. It is static if the name ends in ".a".
        side_file: True keeps the weights in a .weights file beside it, which the library reads.
        soname: What a program that links the library looks for. By default, the file beside it.
        target: The system to compile for, such as "aarch64-linux-gnu". By default, this one.
    """
    sources = source if isinstance(source, Mapping) else {"": source}
    for name in sources:
        if not isinstance(name, str) or not name.isascii():
            raise Error(f"cannot name a function {name!r}; expected a C identifier")
    compilation = Options.accept("build", BuildOptions, options, target=target).prepare()
    programs = [read(program) for program in sources.values()]
    compilation.build(list(sources), programs, path, bool(side_file), soname or "")


def inspect(source: Source, *inputs: object, **options: Unpack[ExamineOptions]) -> Inspection:
    """Compile a program, and report its kernels, its memory and who handled each named op.

    With `inputs`, it is compiled for their shapes.
    If a valid program cannot be compiled, the report ends with the error.
    """
    compilation = Options.accept("inspect", ExamineOptions, options).prepare()
    return Inspection._read(*compilation.inspect(read(source), inputs or None))


def verify(
    source: Source,
    *inputs: object,
    tolerance: float | None = None,
    **options: Unpack[ExamineOptions],
) -> Verification:
    """Compare each claimed composite, and the whole program, with the plain decomposition.

    Without `inputs`, they are random. If an error is past the tolerance, or nothing could be
    compared, it raises an `Error` that has the report in its message and as its `report`.
    """
    compilation = Options.accept("verify", ExamineOptions, options).prepare()
    report = Verification._read(*compilation.verify(read(source), inputs or None, tolerance))
    if report.failure:
        error = Error(f"{report.failure}\n{report}")
        error.report = report
        raise error
    return report


def profile(
    source: Source,
    *inputs: object,
    trace: FilePath | None = None,
    dynamic: bool = False,
    **options: Unpack[ExamineOptions],
) -> Profile:
    """Call a program for about a second, and report the time of each kernel.

    Without `inputs`, they are random. They are not changed, even if the program donates them.

    Args:
        trace: A file that gets the launches of one call, in Chrome's trace-event format.
        dynamic: Time the library for any sizes, which `save` writes, not one for the inputs' own.
    """
    compilation = Options.accept("profile", ExamineOptions, options).prepare()
    return Profile._read(
        *compilation.profile(read(source), inputs or None, trace or "", bool(dynamic))
    )


def load(
    path: FilePath,
    *,
    function: str | None = None,
    weights: FilePath | None = None,
    threads: int | None = None,
) -> Executable:
    """Load a private copy of a saved library. It is native code: load only what you trust.

    Args:
        function: The function to call. By default `main`, or the only one.
        weights: The library's side file, if that is not beside it.
        threads: The most threads that a call uses.
    """
    return _native.load(path, thread_limit(threads), function or "", weights or "")


@overload
def jit(function: Callable[..., Any], **options: Unpack[JitOptions]) -> Callable[..., Any]: ...
@overload
def jit(**options: Unpack[JitOptions]) -> Callable[[Callable[..., Any]], Callable[..., Any]]: ...
def jit(
    function: Callable[..., Any] | None = None, **options: Unpack[JitOptions]
) -> Callable[..., Any]:
    """Run a JAX function through Tenon, compiling it once for each signature.

    Arguments and results are pytrees. Without `function`, it gives a decorator. The options that
    are not listed are those of `compile`.

    Args:
        static_argnums, static_argnames: As in `jax.jit`, the arguments that are not traced. They
            must be hashable, and each value is compiled for.
        donate_argnums, donate_argnames: As in `jax.jit`, the arguments whose memory a result may
            take. Only an earlier result that nothing else holds is updated in place.
    """
    given = dict(options)
    roles = {key: given.pop(key) for key in options if key in _ARGUMENT_ROLES}
    compiler = Options.accept("jit", JitOptions, given).compile
    decorate = functools.partial(import_jax("tenon.jit", "_jit").jit, compiler=compiler, **roles)
    return decorate if function is None else decorate(function)


def configure_jax(**options: Unpack[BackendOptions]) -> None:
    """Set the options, as `compile` has them, for all that JAX runs on Tenon's devices from now on.

    They replace those of an earlier call, and JAX forgets what it has compiled.
    """
    backend = import_jax("tenon.configure_jax", "_backend")
    backend.configure(Options.accept("configure_jax", BackendOptions, options))


def join_ranks() -> int:
    """Make every later call of a program for several devices a call of all the ranks of `mpirun`.

    Every rank must call this, and gets its number. Without `mpirun` it only returns 0.
    """
    return _native.join_ranks()
