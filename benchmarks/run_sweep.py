"""Find ordinary JAX expressions that Tenon runs slower or less accurately than XLA."""

import argparse
import ast
import importlib
import itertools
import json
import multiprocessing
import os
import re
import shlex
import statistics
import sys
import time
from collections.abc import Iterable, Iterator
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from sweep.draw import FAMILIES
from sweep.measure import serve

# The figures and verdicts of one case.
Row = dict[str, Any]

ENVIRONMENT = {
    "JAX_PLATFORMS": "cpu",
    # Each side has an OpenBLAS, whose idle threads would spin through the other's turn.
    "OPENBLAS_THREAD_TIMEOUT": "21",
    # XLA's large results then reuse memory, whatever the process has done before.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


class Worker:
    """A process that measures cases, and is replaced when it crashes or hangs."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.process: BaseProcess | None = None

    def start(self) -> BaseProcess:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, self.options), daemon=True)
        self.process.start()
        theirs.close()
        return self.process

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.join()
        self.process = None

    def measure(self, label: str) -> Row:
        process, start = self.process or self.start(), time.monotonic()
        row: Row = {"case": label, "seed": self.options.seed, "drawn": {}}
        try:
            self.connection.send(label)
            while not row.pop("done", False):
                if not self.connection.poll(self.options.timeout):
                    raise TimeoutError
                row |= self.connection.recv()
        except TimeoutError:
            row["problem"] = f"no answer in {self.options.timeout} s"
            self.stop()
        except (EOFError, ConnectionError):
            process.join(5)
            row["problem"] = f"crashed with status {process.exitcode}"
            self.stop()
        culprit = row.pop("busy", "tenon")
        if "problem" in row:
            row["skipped" if culprit == "xla" else "failed"] = True
        return row | {"seconds": time.monotonic() - start}


def sweep(labels: Iterable[str], options: argparse.Namespace) -> Iterator[Row]:
    """Slow cases come last, once a fresh process has timed them too. The milder figure counts."""
    worker, doubted = Worker(options), []
    for row in map(worker.measure, labels):
        if row.get("slow"):
            doubted.append(row)
        else:
            yield row
    worker.stop()
    worker = Worker(argparse.Namespace(**vars(options) | {"only": "speed"}))
    for row in doubted:
        timings = [x for x in (row, worker.measure(row["case"])) if "run" in x]
        milder = min(timings, key=lambda x: (x["slow"], x["run"] / x["xla_run"]))
        yield row | {key: milder[key] for key in ("run", "xla_run", "slow")}
    worker.stop()


def describe(row: Row, options: argparse.Namespace) -> str | None:
    findings = [f"{key.upper()} ({row['problem']})" for key in ("failed", "skipped") if key in row]
    if row.get("inaccurate"):
        findings.append(f"INACCURATE (result {row['result']}: {row['why']})")
    if "run" in row and (row["slow"] or options.all):
        times = f"{row['run'] * 1e3:.3f} ms, XLA's {row['xla_run'] * 1e3:.3f}"
        ratio = row["run"] / row["xla_run"]
        findings.append(f"{'SLOW' if row['slow'] else 'time'} {ratio:.2f}x ({times})")
    if not findings and not options.all:
        return None
    again = ["run_sweep.py", f"^{row['case']}$", "--seed", str(options.seed)]
    if draw := int(row["case"].rpartition("/")[2]):
        again += ["--draws", str(draw + 1)]
    if options.suite != "sweep.themes":
        again += ["--suite", options.suite]
    again += [word for name, value in options.set for word in ("--set", f"{name}={value}")]
    drawn = " ".join(f"{name}={value}".replace(" ", "") for name, value in row["drawn"].items())
    return f"{row['case']}: {', '.join(findings) or 'ok'} | {drawn} | {shlex.join(again)}"


def worst(rows: list[Row], key: str) -> str:
    ratio, case = max((row[key] / row[f"xla_{key}"], row["case"]) for row in rows)
    return f"{ratio:.2f}x ({case})"


def summarize(rows: list[Row]) -> str:
    figures = [f"{len(rows)} cases"]
    if timed := [row for row in rows if "run" in row]:
        lead = statistics.geometric_mean(row["xla_run"] / row["run"] for row in timed)
        slow = sum(row["slow"] for row in timed)
        figures += [f"lead {lead:.2f}x", f"{slow} slow ({slow / len(timed):.1%})"]
        figures.append(f"worst {worst(timed, 'run')}")
    if compiled := [row for row in rows if "compile" in row]:
        figures.append(f"worst compile {worst(compiled, 'compile')}")
    for key in ("inaccurate", "failed", "skipped"):
        figures.append(f"{sum(row.get(key, False) for row in rows)} {key}")
    return ", ".join(figures)


def get_theme(row: Row) -> str:
    return row["case"].partition("/")[0]


def assignment(text: str) -> tuple[str, Any]:
    name, value = text.split("=")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "pattern",
        nargs="?",
        default="",
        type=pattern,
        help="regular expression on THEME/FAMILY/DRAW",
    )
    add("--seed", type=int, required=True)
    add("--draws", type=int, default=1, help="cases for each family")
    add("--only", choices=["accuracy", "speed"])
    add("--json", type=Path, metavar="FILE", help="every case's figures")
    add("--suite", default="sweep.themes", metavar="MODULE", help="importable module of families")
    add("--set", type=assignment, action="append", default=[], metavar="PARAMETER=VALUE")
    add("--save", type=Path, metavar="DIR", help="write each case's program and inputs here")
    add("--all", action="store_true", help="print the cases that pass too")
    add("--themes", action="store_true", help="give the closing figures for each theme too")
    add("--self-check", action="store_true", help="measure XLA in Tenon's place")
    add("--timeout", type=int, default=30, help="seconds for one step of a case")
    options = parser.parse_args()

    os.environ.update(ENVIRONMENT)
    importlib.import_module(options.suite)
    wanted = dict(options.set).get("type")
    names = [name for name, family in FAMILIES.items() if wanted in (None, *family.types)]
    labels = [f"{name}/{draw}" for draw in range(options.draws) for name in names]
    labels = list(filter(options.pattern.search, labels))
    if options.seed < 0:
        parser.error("the seed must not be negative")
    if not labels:
        parser.error(
            "the pattern, --draws and the type leave no case; sweep/themes has the families"
        )
    rows = []
    for row in sweep(labels, options):
        rows.append(row)
        if line := describe(row, options):
            print(line, flush=True)
        if options.json:
            options.json.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
    themes = itertools.groupby(sorted(rows, key=get_theme), get_theme)
    for theme, members in themes if options.themes else ():
        print(f"{theme}: {summarize(list(members))}")
    print(summarize(rows))
    if unknown := dict(options.set).keys() - {name for row in rows for name in row["drawn"]}:
        parser.error(f"no case has the parameter {min(unknown)!r}; --all shows each case's")
    found = any(row.get(key) for row in rows for key in ("inaccurate", "failed", "slow"))
    return int(found or all("skipped" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
