"""Programs from JAX's own objects, and from the functions that handlers return."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from tenon._jax_private import lower_for_cpu, read_lowering
from tenon._native import Error, Source
from tenon._registry import Op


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
        lowering = read_lowering(program)
        if lowering.has_references:
            raise Error(
                "the function takes or closes over a jax.Ref, which it could not change; "
                "pass an array, and return the new one"
            )
        source = Source(lowering.text.encode(), "<lowered>")
        _describe(source, (), jax.tree.leaves(program.args_info), program.in_tree, lowering.kept)
        source.callbacks = lowering.callbacks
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
            source = read(lower_for_cpu(jitted.trace(*operands)))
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
        if is_key(dtype):
            words = jax.eval_shape(jax.random.key_data, jax.ShapeDtypeStruct((), dtype))
            dtype, shape = words.dtype, shape + words.shape
        elif dtype == jax.dtypes.float0:
            dtype = np.dtype(bool)
        arguments.append((dtype, [n if isinstance(n, int) else -1 for n in shape], path))
    source.describe_export(platforms, arguments, kept)


def is_key(dtype: Any) -> bool:
    return bool(jax.numpy.issubdtype(dtype, jax.dtypes.prng_key))
