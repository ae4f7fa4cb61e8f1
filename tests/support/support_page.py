"""Writes the end of docs/reference/support.md from the compiler's answers. `make support` runs it."""

import json
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import tenon
from tests.support.cases import TYPES, Case, Element
from tests.support.paths import ROOT
from tests.support.samples import F32, I32, U32, dims, get_cases, region

PAGE = ROOT / "docs/reference/support.md"
MARK = "<!-- `make support` writes the rest of this page. Edit tests/support/support_page.py instead. -->"
PROBE = Path(tenon.__file__).parents[2] / "bin" / "tenon-probe"
GROUPS = {"i1": "b", "signed": "i", "unsigned": "u", "float": "f", "complex": "c"}
LAPACK = re.compile(r"lapack_([sdcz])(\w+)_ffi")
LETTERS = {"s": "f32", "d": "f64", "c": "complex<f32>", "z": "complex<f64>"}
CALLBACK = "xla_ffi_python_cpu_callback"
# The samples are programs for one device, where these two have no peer.
NOTES = dict.fromkeys(
    ["stablehlo.recv", "stablehlo.send"],
    " (except [between devices](../guide/devices.md#collectives))",
)

# What is refused whatever its type: the words for it, a part of the message, and a program.
LIMITS = [
    (
        "A collective among [devices](../guide/devices.md) that its module does not declare",
        "needs mhlo.num_replicas",
        Case(
            "stablehlo.collective_broadcast",
            F32[4],
            F32[4],
            None,
            "replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>",
        ),
    ),
    (
        "A custom call that is not listed above, and that no [kernel](../extend/kernels.md) or [handler](../extend/handlers.md) claims",
        "no kernel or handler takes it",
        Case("@unknown", F32[4], F32[4], None),
    ),
    (
        "A host callback without its Python callable, unless it is pure and directly in a branch",
        "its Python callable is not part of the program",
        Case(f"@{CALLBACK}", F32[4], F32[4], None),
    ),
    (
        "`rng_bit_generator` with a state of other than 2 64-bit integers, or 2 or 3 for Philox",
        "expects a state of 2",
        Case(
            "stablehlo.rng_bit_generator",
            U32[1],
            [U32[1], U32[4]],
            None,
            "rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>",
        ),
    ),
    (
        "A `result_accuracy` that Tenon [cannot promise](numerics.md#requested-accuracy)",
        "cannot promise",
        Case(
            "stablehlo.exponential",
            Element("f64")[4],
            Element("f64")[4],
            None,
            "result_accuracy = #stablehlo.result_accuracy<atol = 1.0e-300, rtol = 0.0, ulps = 0, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>",
        ),
    ),
    (
        "A reduction whose initial values are not scalars",
        "elementwise ops on rank-0 tensors",
        Case(
            "stablehlo.reduce",
            [F32[3, 4], F32[4]],
            F32[4],
            None,
            dims(dimensions=[0]),
            region([F32[4]] * 2, f"%y = stablehlo.add %x0, %x1 : {F32[4]}", returns=F32[4]),
        ),
    ),
    (
        "A shape that depends on the values in a tensor",
        "shape operands",
        Case("stablehlo.dynamic_iota", I32[1], F32["?"], None, "iota_dimension = 0"),
    ),
]

INTRODUCTION = """\
Every op of Tenon's StableHLO and CHLO dialects, and every custom call that it ships, with the
element types that compile. The compiler was asked about a sample of each op on each type. A type in
neither column is one that the op cannot have. The type is that of the op's data, not of its indices
or predicates; for `uniform_quantize`, constants and random numbers, it is the result's.

| Name | Types |
|---|---|
{groups}
| per-tensor, per-axis | The two kinds of [quantized type](numerics.md#quantized-types) |
| all | All of the above |

`TENON_SWEEP=all pytest tests/python/dialect/test_support.py` runs every sample on each of its types, and
compares the results with NumPy's, except for random numbers and the factorizations' custom calls,
which have tests of their own. Without the variable, each sample runs on one type.
"""


@dataclass
class Survey:
    ops: list
    custom_calls: list
    composites: list
    # The element type, case, verdict and message of each sample.
    samples: list
    limits: list


def survey():
    samples = [(t, case) for t in TYPES for case in get_cases(t)]
    cases = [case for _, case in samples] + [case for *_, case in LIMITS]
    programs = json.dumps([case.get_function("main") for case in cases])
    answer = json.loads(subprocess.check_output([PROBE], input=programs.encode()))
    verdicts = [(x["verdict"], x["message"]) for x in answer.pop("verdicts")]
    judged = [(*sample, *verdict) for sample, verdict in zip(samples, verdicts)]
    return Survey(**answer, samples=judged, limits=verdicts[len(samples) :])


def describe(types):
    if len(types) == len(TYPES):
        return "all"
    if types == set(TYPES[:-1]):
        return "all but per-axis"
    words = []
    for group, kind in [*GROUPS.items(), (None, "q")]:
        members = [t for t in TYPES if t.kind == kind]
        present = [t.name for t in members if t in types]
        words += [group] if group and len(present) == len(members) else present
    return ", ".join(f"`{word}`" if "<" in word else word for word in words)


def tabulate(heading, names, found):
    """One row for the names that fare alike."""
    verdicts = defaultdict(lambda: defaultdict(set))
    for t, case, verdict, _ in found.samples:
        verdicts[case.op][verdict].add(t)
    rows = defaultdict(list)
    for name in sorted(names):
        accepted, refused = verdicts[name]["accepted"], verdicts[name]["refused"]
        assert accepted or refused, f"samples.py needs a valid sample of {name}"
        # A custom call's handler, not the verifier, says which types it has.
        cells = [describe(accepted - refused)] + [describe(refused)] * (name[0] != "@")
        label = f"`{re.sub(r'^(@|stablehlo.|chlo.)', '', name)}`"
        rows[tuple(cells)].append(label + NOTES.get(name, ""))
    lines = [f"| {' | '.join(heading)} |", "|---" * len(heading) + "|"]
    return lines + [
        f"| {', '.join(names)} | {' | '.join(cells)} |" for cells, names in rows.items()
    ]


def tabulate_lapack(names):
    routines = defaultdict(list)
    for letter, routine in (LAPACK.fullmatch(name).groups() for name in names):
        routines[letter].append(f"`{routine}`")
    rows = [f"| `{x}` | `{LETTERS[x]}` | {', '.join(sorted(routines[x]))} |" for x in LETTERS]
    return ["| Letter | Type | Routines |", "|---|---|---|", *rows]


def render(found):
    for (words, expected, _), (verdict, message) in zip(LIMITS, found.limits, strict=True):
        assert verdict == "refused" and expected in message, (
            f"no longer a limit: {words}\n{message}"
        )
    groups = [
        f"| {group} | {', '.join(f'`{t.name}`' for t in TYPES if t.kind == kind)} |"
        for group, kind in list(GROUPS.items())[1:]
    ]
    lapack = [name for name in found.custom_calls if LAPACK.fullmatch(name)]
    calls = [
        f"@{name}" for name in found.custom_calls if name not in [*lapack, *found.ops, CALLBACK]
    ]
    written_by_hand, _ = PAGE.read_text().split(MARK)
    lines = [f"{written_by_hand}{MARK}\n", INTRODUCTION.format(groups="\n".join(groups))]
    for title in ("StableHLO", "CHLO"):
        ops = [op for op in found.ops if op.startswith(title.lower())]
        lines += [f"### {title}\n", *tabulate(["Ops", "Compile on", "Refused on"], ops, found), ""]
    lines += [
        "### Custom calls\n",
        *tabulate(["Targets", "Compile on"], calls, found),
        f"\n`{CALLBACK}` is a [host callback](../extend/handlers.md#callbacks), and `shape_assertion` is a",
        "[check on dimensions](../guide/shapes.md). `stablehlo.dynamic_top_k`,",
        "`dynamic_approx_top_k`, `dynamic_reduce_window` and `dynamic_rng_bit_generator` become their",
        "static forms once the arguments' shapes are known. The targets of",
        "[linear algebra](#linear-algebra) are named `lapack_<letter><routine>_ffi`:\n",
        *tabulate_lapack(lapack),
        "\n### Composites\n",
        "Any composite runs as its decomposition. These have a shipped handler, which is asked first:",
        ", ".join(f"`{name}`" for name in found.composites) + ".",
        "\n### Also unsupported\n",
        *(f"- {words}." for words, *_ in LIMITS),
        "",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(survey()))
