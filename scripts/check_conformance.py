"""Run the conformance pack. Fail on a crash, a hang, a wrong result, or too few passes."""

import argparse
import re
import subprocess
import sys
import tomllib
from pathlib import Path

# A case may fall short by a tenon.Error, or by a verifier that lets an invalid program through.
TOLERATED = ("error: Error: ", "refused: ", "accepted an invalid program")


def find_faults(report: str, floors: dict[str, int], disputed: dict[str, str]) -> list[str]:
    faults = [
        f"{case}: {why}"
        for case, why in re.findall(r"^FAIL (\S+): (.*)", report, re.MULTILINE)
        if not why.startswith(TOLERATED) and why != disputed.get(case)
    ]
    passes = dict(re.findall(r"^(\w+): (\d+)/\d+", report, re.MULTILINE))
    for suite, floor in floors.items():
        if suite not in passes:
            faults.append(f"{suite}: did not run")
        elif int(passes[suite]) < floor:
            faults.append(f"{suite}: {passes[suite]} cases pass, and at least {floor} must")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", type=Path, help="the pack's run.py")
    parser.add_argument("floors", type=Path, help="a TOML file of the passes that each suite needs")
    args = parser.parse_args()

    report = subprocess.run([sys.executable, args.runner], stdout=subprocess.PIPE, text=True).stdout
    floors = tomllib.loads(args.floors.read_text())
    disputed = floors.pop("disputed", {})
    faults = find_faults(report, floors, disputed)
    print(*re.findall(r"^\w+: \d+/\d+.*", report, re.MULTILINE), sep="\n")
    print(*(f"FAULT {fault}" for fault in faults), f"conformance: {len(faults)} faults", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
