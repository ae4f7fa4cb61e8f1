"""Time Tenon beside its peers on the same programs. README.md beside this file has the method."""

import argparse
import importlib
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from systems import SYSTEMS, Workload, measure

# One system's figures for one workload, or under "failed" why there are none.
Figures = dict[str, Any]
# A workload's "group", and its figures by system.
Row = dict[str, Any]

# Tenon called directly, and as a backend of JAX. The other systems are its peers.
OURS = ("tenon", "inexact", "pjrt")


def in_child(step: str, workload: Workload, timeout: int) -> Figures:
    command = ["timeout", "-s", "KILL", str(timeout), sys.executable, __file__, workload.name]
    command += ["--suite", workload.suite, "--keep", str(workload.folder), "--step", step]
    # These variables would hold XLA's LAPACK to an older, slower kernel.
    dropped = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE") if step == "xla" else ()
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    env |= {"JAX_PLATFORMS": "tenon" if step == "pjrt" else "cpu", "TENON_CACHE_SIZE": "0"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    try:
        return json.loads(done.stdout.splitlines()[-1])
    except (IndexError, ValueError):
        reasons = re.findall(r"(?:error|Error): (.+)", done.stderr)
        return {"failed": reasons[-1] if reasons else f"crashed or timed out ({done.returncode})"}


def compare(workload: Workload, systems: list[str], timeout: int) -> Row:
    workload.folder.mkdir(parents=True, exist_ok=True)
    if not workload.file("expected.npz").exists():
        if why := in_child("export", workload, timeout):
            sys.exit(f"{workload.name} does not export: {why['failed']}")
    row = {system: in_child(system, workload, timeout) for system in systems}
    if "failed" in row.get("iree", {}):
        row["iree"] = in_child("iree-untuned", workload, timeout)
    return row


def describe(figures: Figures) -> str:
    return figures.get("failed", "")[:100] or (
        f"run {figures['run'] * 1e3:10.4f} ms   compile {figures['compile']:6.2f} s   "
        f"peak {figures['peak_mb']:5.0f} MB"
    )


def summarize(rows: list[Row], peers: list[str]) -> None:
    """Geometric means of the best peer's figure over Tenon's: above 1, Tenon is ahead."""
    for group in [*dict.fromkeys(row["group"] for row in rows), "all"]:
        chosen = [row for row in rows if group in (row["group"], "all")]
        compared = [r for r in chosen if "run" in r["tenon"] and any("run" in r[p] for p in peers)]
        means = []
        for key in ("run", "compile", "peak_mb") if compared else ():
            ratios = [
                min(row[peer][key] for peer in peers if key in row[peer]) / row["tenon"][key]
                for row in compared
            ]
            means.append(
                f"{key} {statistics.geometric_mean(ratios):.2f}x (worst {min(ratios):.2f}x)"
            )
        print(f"{group}: {len(compared)}/{len(chosen)} compared", *means, sep=", ")


def summarize_plugin(rows: dict[str, Row]) -> None:
    print(f"\n{'In turns, ms':22} {'direct':>10} {'pjrt':>10}")
    close = 0
    for name, row in rows.items():
        if "failed" not in row["pjrt"]:
            direct, through = row["pjrt"]["direct"], row["pjrt"]["through"]
            close += through <= max(1.1 * direct, direct + 10e-6)
            print(f"{name:22} {direct * 1e3:10.4f} {through * 1e3:10.4f} {through / direct:6.2f}x")
    print(f"pjrt: {close}/{len(rows)} within 10% or 10 us of a direct call")


def parse_arguments() -> argparse.Namespace:
    installed = "tenon,pjrt,xla" + (",iree" if importlib.util.find_spec("iree") else "")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="regular expression on GROUP/NAME")
    parser.add_argument("--systems", default=installed, help=f"some of {','.join(SYSTEMS)}")
    parser.add_argument("--suite", default="suite", help="importable module that defines WORKLOADS")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse exported files")
    parser.add_argument("--timeout", type=int, default=300, help="seconds for one measurement")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure here")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    args = parser.parse_args()
    args.systems = args.systems.split(",")
    if unknown := set(args.systems) - set(SYSTEMS):
        parser.error(f"unknown systems: {', '.join(sorted(unknown))}")
    return args


def main() -> int:
    args = parse_arguments()
    if args.step:
        workload = Workload(args.suite, args.pattern, args.keep)
        if args.step == "export":
            workload.export()
        print(json.dumps({} if args.step == "export" else measure(args.step, workload)))
        return 0

    rows: dict[str, Row] = {}
    for name, (group, _, _) in importlib.import_module(args.suite).WORKLOADS.items():
        if not re.search(args.pattern, f"{group}/{name}"):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            workload = Workload(args.suite, name, args.keep or Path(scratch))
            rows[name] = {"group": group} | compare(workload, args.systems, args.timeout)
        for system in args.systems:
            print(f"{name:22} {system:6}", describe(rows[name][system]), flush=True)
    if not rows:
        sys.exit(f"no workload matches {args.pattern!r}")
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1))
    ours = [system for system in args.systems if system in OURS]
    peers = [system for system in args.systems if system not in OURS]
    if "tenon" in ours and peers:
        summarize(list(rows.values()), peers)
    if "pjrt" in ours:
        summarize_plugin(rows)
    return int(any("failed" in row[system] for row in rows.values() for system in ours))


if __name__ == "__main__":
    sys.exit(main())
