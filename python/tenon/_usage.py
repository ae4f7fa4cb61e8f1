"""Finds the kernels, handlers and rules of `configure_jax` that are misspelt.

Most of JAX's programs have no use for any of them, so no one compilation can tell.
"""

import difflib
import threading
import warnings
from collections.abc import Iterable

from tenon._native import Compilation

_Key = tuple[str, int | None]

_LEAST_LIKENESS = 0.85


def _spell(name: str, version: int | None) -> str:
    return name if version is None else f"{name}@{version}"


class Usage:
    def __init__(self, kernels: Iterable[str], handlers: Iterable[_Key]) -> None:
        # By their spelling, those that no op has been offered to, and that have had no warning.
        self._idle = {_spell(*key): "handler" for key in handlers} | dict.fromkeys(
            kernels, "kernel"
        )
        self._rules: dict[str, bool] = {}
        self._lock = threading.Lock()

    def record(self, compilation: Compilation) -> None:
        """Warns of each idle one whose name is nearly that of an op that the user did not take."""
        ops = compilation.list_ops()
        left = {name: _spell(name, version) for name, version, is_taken in ops if not is_taken}
        mistakes = []
        with self._lock:
            for rule, has_matched in compilation.list_rules():
                self._rules[rule] = has_matched or self._rules.get(rule, False)
            for name, version, _ in ops:
                self._idle.pop(_spell(name, version), None)
                # A kernel without a version takes every one.
                if self._idle.get(name) == "kernel":
                    del self._idle[name]
            for key in list(self._idle):
                name = key.partition("@")[0]
                for near in difflib.get_close_matches(name, left, 1, _LEAST_LIKENESS):
                    kind = self._idle.pop(key)
                    mistakes.append(
                        f"the {kind} for '{key}' is not used; did you mean '{left[near]}'?"
                    )
        for mistake in mistakes:
            warnings.warn(mistake, RuntimeWarning, stacklevel=1)

    def report(self) -> None:
        """Warns of the kernels and rules that all programs have left idle."""
        with self._lock:
            kernels = [key for key, kind in self._idle.items() if kind == "kernel"]
            rules = [rule for rule, has_matched in self._rules.items() if not has_matched]
        for key in kernels:
            message = f"the kernel for '{key}' was not used: no program reached an op of that name"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        for rule in rules:
            warnings.warn(f"{rule} matched nothing in any program", RuntimeWarning, stacklevel=1)
