"""Checks the random networks of a range of seeds, and counts the schedules that they reach."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import jax
import numpy as np

from tests.generator.__main__ import parse_seeds
from tests.generator.check import Failure
from tests.generator.isolation import isolated

from .check import Outcome, check
from .generate import generate
from .schedules import list_schedules


def _save(seed: int, folder: Path) -> None:
    program = generate(seed)
    source = program.trace()[1]
    is_exported = isinstance(source, jax.export.Exported)
    text = source.mlir_module() if is_exported else source.as_text(debug_info=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{seed}.mlir").write_text(f"// {program}\n{text}")
    np.savez(folder / f"{seed}.npz", x=program.x, **program.weights)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.networks", description=__doc__)
    parser.add_argument("seeds", nargs="+", type=parse_seeds, help="SEED, or FIRST:END without END")
    parser.add_argument("--all", action="store_true", help="list the programs that agree too")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep programs and their inputs")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")

    def work(seed: int) -> Outcome:
        if options.save:
            _save(seed, options.save)
        return check(generate(seed))

    seeds = [seed for some in options.seeds for seed in some]
    reached = Counter(dict.fromkeys(list_schedules(), 0))
    failed = vague = 0
    for seed, result in zip(seeds, isolated(work, seeds)):
        outcome = Outcome(result) if isinstance(result, Failure) else result
        reached.update(outcome.schedules)
        failed += outcome.failure is not None
        vague += outcome.is_vague
        if outcome.failure or options.all:
            verdict = outcome.failure or ("agrees, vaguely" if outcome.is_vague else "agrees")
            print(f"seed {seed}: {verdict}\n  {generate(seed)}\n  {sorted(outcome.schedules)}")
            sys.stdout.flush()
    print("programs  schedule")
    for name, count in sorted(reached.items()):
        print(f"{count:8}  {name}")
    print(f"{len(seeds) - failed} of {len(seeds)} programs agree, {vague} of them vaguely")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
