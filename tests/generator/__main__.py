"""Checks the random programs of a range of seeds."""

import argparse
import sys
from pathlib import Path

import numpy as np

from .check import Failure, check
from .generate import generate
from .isolation import isolated
from .program import Program
from .shrink import shrink


def parse_seeds(text: str) -> range:
    first, _, end = text.partition(":")
    return range(int(first), int(end) if end else int(first) + 1)


def _shrunk(program: Program, failure: Failure) -> tuple[Program, Failure]:
    failures = [failure]

    def fails(candidate: Program) -> bool:
        (outcome,) = isolated(check, [candidate])
        if outcome is None or outcome.symptom != failure.symptom:
            return False
        failures.append(outcome)
        return True

    return shrink(program, fails), failures[-1]


def _save(program: Program, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".mlir").write_text(str(program))
    inputs = [x.element.store(program.inputs[x]) for x in program.main.arguments]
    np.savez(stem.with_suffix(".npz"), *inputs)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.generator", description=__doc__)
    parser.add_argument("seeds", nargs="+", type=parse_seeds, help="SEED, or FIRST:END without END")
    parser.add_argument("--brief", action="store_true", help="list failures without shrinking them")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep shrunk programs and inputs")
    options = parser.parse_args()

    seeds = [seed for some in options.seeds for seed in some]
    failed = 0
    for seed, failure in zip(seeds, isolated(lambda seed: check(generate(seed)), seeds)):
        if failure is None:
            continue
        failed += 1
        print(f"seed {seed}: {failure}", flush=True)
        if not options.brief:
            program, failure = _shrunk(generate(seed), failure)
            print(f"{program}// {failure}\n", flush=True)
            if options.save:
                _save(program, options.save / str(seed))
    print(f"{len(seeds) - failed} of {len(seeds)} programs agree")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
