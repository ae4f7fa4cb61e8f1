"""Time the training step of examples/sharded on one rank and on several, with one thread each."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np

import tenon

sys.path.append(str(Path(__file__).parents[1] / "examples/sharded"))
import train  # noqa: E402

WIDTHS = (784, 512, 512, 10)
MILLISECONDS = {"s": 1e3, "ms": 1, "us": 1e-3}


def bench(command: list[str | Path]) -> float:
    """The median call in milliseconds."""
    report = subprocess.check_output(command, text=True)
    ((number, unit),) = re.findall(r"^run +(\S+) (\w+)", report, re.MULTILINE)
    return float(number) * MILLISECONDS[unit]


def measure(batch: int, args: argparse.Namespace, folder: Path) -> dict[int, list[float]]:
    """The time of each round, by the number of ranks, which all share one batch."""
    arguments = train.make_arguments(batch, WIDTHS)
    np.savez(folder / "inputs.npz", *jax.tree.leaves(arguments))
    commands: dict[int, list[str | Path]] = {}
    for ranks in 1, *args.ranks:
        mesh = jax.sharding.AbstractMesh((ranks,), ("batch",), (jax.sharding.AxisType.Auto,))
        step = train.make_program(mesh)
        library = folder / f"step{ranks}.so"
        tenon.build(jax.jit(step).trace(*arguments).lower(lowering_platforms=("cpu",)), library)
        commands[ranks] = ["mpirun", "-n", str(ranks), args.tenon, "bench", library]
        commands[ranks] += ["--threads", "1", "--input", folder / "inputs.npz"]
        commands[ranks] += ["--output", folder / f"results{ranks}.npz"]

    rounds = [{n: bench(command) for n, command in commands.items()} for _ in range(args.rounds)]
    expected = jax.tree.leaves(jax.jit(train.make_program(one_device()))(*arguments))
    for ranks in commands:
        results = np.load(folder / f"results{ranks}.npz").values()
        for result, reference in zip(results, expected, strict=True):
            np.testing.assert_allclose(result, reference, rtol=1e-4, atol=1e-4)
    return {ranks: [times[ranks] for times in rounds] for ranks in commands}


def one_device() -> jax.sharding.Mesh:
    return jax.sharding.Mesh(jax.devices("cpu")[:1], ("batch",))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2], help="what to compare with 1")
    parser.add_argument("--batches", type=int, nargs="+", default=[128, 512, 2048])
    parser.add_argument("--rounds", type=int, default=5, help="turns of one second for each")
    parser.add_argument("--tenon", default=str(Path(sys.executable).with_name("tenon")))
    args = parser.parse_args()

    print("batch  ranks  step in ms (range of the rounds)  speed-up")
    for batch in args.batches:
        with tempfile.TemporaryDirectory() as folder:
            times = measure(batch, args, Path(folder))
        for ranks, rounds in times.items():
            median = statistics.median(rounds)
            figures = f"{median:10.2f} ({min(rounds):.2f} to {max(rounds):.2f})"
            speedup = statistics.median(times[1]) / median
            print(f"{batch:5}  {ranks:5}  {figures:32}  {speedup:8.2f}", flush=True)


if __name__ == "__main__":
    main()
