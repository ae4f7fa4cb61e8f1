"""`tenon.jit`."""

import functools
import inspect
import operator
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, MutableMapping
from typing import Any, ClassVar

import jax
import numpy as np
from jax.extend.backend import register_backend_cache
from jax.tree_util import tree_flatten, tree_unflatten

from tenon._jax import is_key
from tenon._jax_private import find_trace_context, lower_for_cpu
from tenon._native import Error, Executable

Compiler = Callable[[jax.stages.Lowered], Executable]

# Each library takes several of the 65,530 mappings that Linux allows a process.
_MAX_SPECIALIZATIONS = 512


def _conversion_in(example: Any, dtype: Any) -> Callable[[Any], Any] | None:
    """What makes an argument like `example` into an array of `dtype`, if it is not one."""
    if is_key(dtype):
        return jax.random.key_data
    if dtype == jax.dtypes.float0:
        return lambda value: np.zeros(value.shape, bool)
    if isinstance(example, np.ndarray | np.generic | jax.Array) and example.dtype == dtype:
        return None
    return functools.partial(np.asarray, dtype=dtype)


def _conversion_out(dtype: Any) -> Callable[[Any], Any] | None:
    """What makes a result into a value of `dtype`, if it is not one."""
    if is_key(dtype):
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
        pairs = zip(examples, jax.tree.leaves(lowered.args_info), strict=True)
        before = (_conversion_in(example, info.dtype) for example, info in pairs)
        after = (_conversion_out(result.dtype) for result in results)
        infos = enumerate(jax.tree.leaves(lowered.args_info))
        donated = [index for index, info in infos if info.donated]
        self.donate = _Donations(self.executable, donated) if donated else None
        self.before = [(index, convert) for index, convert in enumerate(before) if convert]
        self.after = [(index, convert) for index, convert in enumerate(after) if convert]

    def __call__(self, leaves: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for index, convert in self.before:
            leaves[index] = convert(leaves[index])
        returned = self.donate(leaves, args, kwargs) if self.donate else self.executable(*leaves)
        results = list(returned) if isinstance(returned, tuple) else [returned]
        if jax.debug_nans.value or jax.debug_infs.value:
            _check_finite(results)
        for index, convert in self.after:
            results[index] = convert(results[index])
        return tree_unflatten(self.tree, results)


class _Donations:
    """Lets the executable overwrite only earlier results that nothing else can see.

    Each result is a view of a hidden array. NumPy bases further views on that one, where the
    executable notices them, and a `jax.Array` holds such a view. Other sharers hold the result.
    """

    _results: ClassVar[MutableMapping[int, Any]] = weakref.WeakValueDictionary()

    def __init__(self, executable: Executable, donated: list[int]):
        self.executable, self.donated = executable, donated

    def __call__(self, leaves: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        direct = {*map(id, args), *map(id, kwargs.values())}
        for index in self.donated:
            if type(leaves[index]) is not np.ndarray:
                continue
            identity = id(leaves[index])
            # These are the call's own: `getrefcount`'s, `leaves`, and `args` or `kwargs`.
            holders = sys.getrefcount(leaves[index]) - 2 - (identity in direct)
            if holders > 1 or identity not in self._results:
                leaves[index] = leaves[index].view()
                leaves[index].flags.writeable = False
        returned = self.executable(*leaves)
        return tuple(map(self._adopt, returned if isinstance(returned, tuple) else [returned]))

    def _adopt(self, result: Any) -> Any:
        if id(result) not in self._results:
            result = result.view()
            self._results[id(result)] = result
        return result


def _signature(leaf: Any) -> tuple[Any, ...]:
    if type(leaf) is np.ndarray:
        return leaf.dtype, leaf.shape
    if isinstance(leaf, jax.core.Tracer):
        raise Error("a tenon.jit function cannot be traced; apply tenon.jit outermost")
    try:
        return type(leaf), getattr(leaf, "dtype", None), jax.typeof(leaf)
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"an argument of type {type(leaf).__name__} is not an array: {error}") from None


def _list_numbers(given: Any) -> tuple[int, ...]:
    try:
        return (operator.index(given),)
    except TypeError:
        return () if given is None else tuple(map(operator.index, given))


class _Statics:
    """The arguments whose values are part of the signature, however a call passes them."""

    def __init__(self, function: Callable[..., Any], numbers: Any, names: Any):
        self.numbers = _list_numbers(numbers)
        self.names: tuple[str, ...] = (names,) if isinstance(names, str) else tuple(names or ())
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            return
        if all(p.kind != p.VAR_POSITIONAL for p in parameters):
            count = sum(p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
            self.numbers = tuple(n + count if -count <= n < 0 else n for n in self.numbers)
        # As in JAX, the list that is not given follows from the other.
        either = {n: p.name for n, p in enumerate(parameters) if p.kind == p.POSITIONAL_OR_KEYWORD}
        if numbers is None:
            self.numbers = tuple(n for n, name in either.items() if name in self.names)
        elif names is None:
            self.names = tuple(name for n, name in either.items() if n in self.numbers)

    def split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], Hashable]:
        """The leaves of the other arguments, and a key for their tree and for these."""
        traced, named = [], {}
        static: list[tuple[int | str, type, object]] = []
        # As in JAX, 1, 1.0 and True differ.
        for number, value in enumerate(args):
            if number in self.numbers or number - len(args) in self.numbers:
                static.append((number, type(value), value))
            else:
                traced.append(value)
        for name, value in sorted(kwargs.items()):
            if name in self.names:
                static.append((name, type(value), value))
            else:
                named[name] = value
        for place, kind, value in static:
            try:
                hash(value)
            except TypeError as error:
                raise Error(
                    f"static argument {place!r}, of type {kind.__name__}, must be hashable: {error}"
                ) from None
        leaves, tree = tree_flatten((traced, named))
        return leaves, (tree, *static)


def jit(function: Callable[..., Any], compiler: Compiler, **roles: Any) -> Callable[..., Any]:
    """`roles` are the keywords of `jax.jit` that make arguments static or donated."""
    statics = _Statics(function, roles.get("static_argnums"), roles.get("static_argnames"))
    has_statics = bool(statics.numbers or statics.names)
    roles |= {"static_argnums": statics.numbers, "static_argnames": statics.names}
    jitted = jax.jit(function, **roles)
    trace_context = find_trace_context()
    lock = threading.RLock()

    @functools.lru_cache(_MAX_SPECIALIZATIONS)
    def get_slot(key: Hashable) -> list[_Specialization]:
        return []

    # `jax.clear_caches` makes `jax.jit` trace again.
    register_backend_cache(get_slot, "tenon.jit")

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        leaves, form = statics.split(args, kwargs) if has_statics else tree_flatten((args, kwargs))
        key = (form, trace_context(), *map(_signature, leaves))
        if not (slot := get_slot(key)):
            with lock:
                if not (slot := get_slot(key)):
                    lowered = lower_for_cpu(jitted.trace(*args, **kwargs))
                    slot.append(_Specialization(lowered, leaves, compiler))
        return slot[0](leaves, args, kwargs)

    return call
