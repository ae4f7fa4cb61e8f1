"""Runs checks in a child process, so that a crash or a hang is one more failure."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

from .check import Failure

T = TypeVar("T")
Outcome = TypeVar("Outcome")
_MAX_CPU_SECONDS = 30


def _work(check: Callable[[T], Outcome], cases: Sequence[T], pipe: Connection) -> None:
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, _MAX_CPU_SECONDS)
        pipe.send(check(case))


def isolated(check: Callable[[T], Outcome], cases: Sequence[T]) -> Iterator[Outcome | Failure]:
    """The outcome of each case. One child serves them all, unless it dies."""
    context = multiprocessing.get_context("fork")
    while cases:
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=_work, args=(check, cases, writer), daemon=True)
        child.start()
        writer.close()
        try:
            while cases:
                cases = cases[1:]
                yield reader.recv()
        except EOFError:
            child.join()
            status = child.exitcode or 0
            yield Failure(
                "died", signal.Signals(-status).name if status < 0 else f"status {status}"
            )
        child.join()
