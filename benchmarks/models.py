"""Time Tenon and its peers on trained models. README.md beside this has the method."""

import argparse
import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from model_systems import MODELS, SYSTEMS, is_timed

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
# The script that exports a model, and the workers, import its PyTorch module from the examples.
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(ROOT / "examples/pytorch"),
    "ORT_DISABLE_TELEMETRY": "1",
}


class Worker:
    """A process that holds one model in one system. It is stopped between its turns, so that its
    idle threads cannot spin during another's."""

    def __init__(self, name: str, process: subprocess.Popen[str]) -> None:
        self.name, self.process = name, process

    def take_turn(self, seconds: float) -> list[float]:
        """Gives the times of as many calls as fill `seconds`."""
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            sys.exit(f"error: {self.name} failed")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(answer)


def export(model: str, args: argparse.Namespace) -> None:
    if not (args.folder / f"{model}.expected.npz").exists():
        args.folder.mkdir(parents=True, exist_ok=True)
        command = [args.torch_python, HERE / "model_export.py", MODELS[model].script]
        if subprocess.run(command, cwd=args.folder, env=ENVIRONMENT).returncode:
            sys.exit(f"error: {model} does not export")


def measure(model: str, args: argparse.Namespace) -> dict[str, list[float]]:
    """Gives each system's times."""
    systems = [system for system in args.systems if is_timed(system, model)]
    workers = {}
    with contextlib.ExitStack() as stack:
        for system in systems:
            python = sys.executable if system.startswith("tenon") else args.torch_python
            process = subprocess.Popen(
                [python, HERE / "model_systems.py", system, model, str(args.threads)],
                cwd=args.folder,
                env=ENVIRONMENT,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            workers[system] = Worker(f"{model} in {system}", process)
            workers[system].take_turn(args.seconds)

        times: dict[str, list[float]] = {system: [] for system in workers}
        for number in range(args.rounds if workers else 0):
            first = number % len(workers)
            for system in systems[first:] + systems[:first]:
                times[system] += workers[system].take_turn(args.seconds)
    return times


def some_of(names: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = list(dict.fromkeys(text.split(",")))
        if unknown := [name for name in chosen if name not in names]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(names)}")
        return chosen

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    formatter = argparse.ArgumentDefaultsHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    add = parser.add_argument
    add("--models", type=some_of(MODELS), default=",".join(MODELS), help="which to time")
    add(
        "--systems",
        type=some_of(SYSTEMS),
        default="tenon,tenon-static,onnxruntime,openvino,pytorch",
        help="or torch.compile",
    )
    add("--threads", type=positive, default=2, help="for each system")
    add("--rounds", type=positive, default=9, help="how many turns each system takes")
    add("--seconds", type=float, default=1, help="the length of a turn")
    add("--folder", type=Path, default=ROOT / "build/models", help="keeps the exported files")
    add(
        "--torch-python",
        type=os.path.abspath,
        default=ROOT / ".venv-torch/bin/python",
        help="a Python that has examples/pytorch/requirements.txt",
    )
    add("--json", type=Path, metavar="FILE", help="write the time of every call here")
    args = parser.parse_args()
    if not os.path.isfile(args.torch_python):
        parser.error(f"{args.torch_python} does not exist; `make bench-models` installs it")
    return args


def main() -> None:
    args = parse_arguments()
    for model in args.models:
        export(model, args)

    times, medians = {}, {}
    for model in args.models:
        times[model] = measure(model, args)
        for system, calls in times[model].items():
            medians[model, system] = statistics.median(calls)
            print(
                f"{model:12} {system:13} {medians[model, system] * 1e3:8.2f} ms",
                f"  (median of {len(calls)} calls, fastest {min(calls) * 1e3:.2f} ms)",
                flush=True,
            )
    if args.json:
        args.json.write_text(json.dumps(times, indent=1))

    if "tenon" in args.systems:
        for peer in (system for system in args.systems if system != "tenon"):
            shared = [name for name in args.models if (name, peer) in medians]
            if not shared:
                continue
            ratios = {name: medians[name, peer] / medians[name, "tenon"] for name in shared}
            each = ", ".join(f"{model} {ratio:.2f}x" for model, ratio in ratios.items())
            mean = statistics.geometric_mean(ratios.values())
            print(f"{peer}'s time over Tenon's: {each}; geometric mean {mean:.2f}x")


if __name__ == "__main__":
    main()
