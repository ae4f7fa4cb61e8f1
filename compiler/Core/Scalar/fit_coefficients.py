"""Fits the polynomials of Tenon's inline math and writes Coefficients.h beside this file.

Needs mpmath. Each polynomial is the weighted minimax fit of its degree, found by Remez exchange.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore[import-not-found]

mp.dps = 60
Real = Any
Function = Callable[[Real], Real]
GRID_POINTS = 600


@dataclass
class Fit:
    """Minimises weight(x) * |p(x) - target(x)| between `low` and `high`."""

    target: Function
    weight: Function
    low: Real
    high: Real
    terms: int


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    peaks = [0]
    for index, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(index)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = index
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(fit: Fit) -> tuple[list[Real], Real]:
    """The coefficients, lowest first, and the largest weighted error."""
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    grid = [middle - radius * mp.cospi((i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    targets, weights = [fit.target(x) for x in grid], [fit.weight(x) for x in grid]
    nodes = [(2 * i + 1) * GRID_POINTS // (2 * fit.terms + 2) for i in range(fit.terms + 1)]
    while True:
        rows = [
            [grid[node] ** k for k in range(fit.terms)] + [(-1) ** i / weights[node]]
            for i, node in enumerate(nodes)
        ]
        *coefficients, level = mp.lu_solve(rows, [targets[node] for node in nodes])
        errors = [
            weight * (mp.polyval(coefficients[::-1], x) - target)
            for x, target, weight in zip(grid, targets, weights, strict=True)
        ]
        if (worst := max(map(abs, errors))) < 1.01 * abs(level):
            return coefficients, worst
        nodes = alternating_peaks(errors, fit.terms + 1)


def relative(target: Function, low: Real, high: Real, terms: int) -> Fit:
    return Fit(target, lambda x: 1 / abs(target(x)), low, high, terms)


def exp_tail(r: Real) -> Real:
    return (mp.expm1(r) - r) / r**2


def exp(terms: int) -> Fit:
    return Fit(exp_tail, lambda r: r**2 / mp.exp(r), -0.347, 0.347, terms)


def expm1(terms: int) -> Fit:
    return Fit(exp_tail, lambda r: r**2 / abs(mp.expm1(r)), -0.347, 0.347, terms)


def log(terms: int, exact_terms: int = 1) -> Fit:
    def tail(z: Real) -> Real:
        known = sum(2 * z**k / (2 * k + 1) for k in range(exact_terms))
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - known) / z**exact_terms

    return Fit(tail, lambda z: z**exact_terms / 2, 0, 0.02944, terms)


def sin(terms: int) -> Fit:
    return Fit(lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z, lambda z: z, 0, 0.63, terms)


def cos(terms: int) -> Fit:
    return Fit(lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z, 0, 0.63, terms)


def atan(terms: int) -> Fit:
    return Fit(lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z, 0, 0.25, terms)


def erf(terms: int, limit: float) -> Fit:
    def weight(a: Real) -> Real:
        return a * mp.erfc(a) / mp.erf(a)

    return Fit(lambda a: -mp.log(mp.erfc(a)) / a - 1, weight, 0, limit, terms)


def erfc(terms: int, limit: float) -> Fit:
    def target(u: Real) -> Real:
        a = 2 * u / (1 - u)
        return (mp.erfc(a) * mp.exp(a * a) * (1 + 1.75 * a) - 1) / u

    return Fit(lambda t: target(t + 0.5), lambda t: t + 0.5, -0.5, 0.5 - 2 / (limit + 2), terms)


def erf_inv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def erf_inv_centre(terms: int) -> Fit:
    return relative(lambda t: erf_inv_ratio(t + 2.5), -2.5, 2.5, terms)


def erf_inv_tail(terms: int, shift: float, limit: float) -> Fit:
    return relative(lambda t: erf_inv_ratio((t + shift) ** 2), 2.236 - shift, limit - shift, terms)


# Name, what the polynomial P satisfies, and its fit; or its fits for f32 and f64.
POLYNOMIALS: list[tuple[str, str, Fit] | tuple[str, str, Fit, Fit]] = [
    ("kExp", "e^r = 1 + r + r^2 P(r) for |r| <= ln(2) / 2", exp(5), exp(10)),
    ("kExpm1", "As kExp, with the error relative to e^r - 1", expm1(5), expm1(11)),
    ("kLog", "2 atanh(s) = 2 s + s^3 P(s^2) for |s| <= 3 - 2 sqrt(2)", log(3), log(7)),
    ("kShortExp", "As kExp, in f64 for an f32 result", exp(6)),
    ("kShortLog", "As kLog, in f64 for an f32 power", log(4)),
    ("kLongLog", "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2), for an f64 power", log(7, 2)),
    ("kSin", "sin(r) = r + r^3 P(r^2) for |r| <= pi / 4", sin(3), sin(6)),
    ("kCos", "cos(r) = 1 + r^2 P(r^2) for |r| <= pi / 4", cos(4), cos(7)),
    ("kAtan", "atan(t) = t + t^3 P(t^2) for |t| <= 1/2", atan(5), atan(12)),
    ("kErf", "erf(a) = 1 - e^(-a - a P(a)) up to 4 or 6", erf(9, 4), erf(24, 6)),
    (
        "kErfc",
        "erfc(a) = e^(-a^2) (1 + u P(u - 1/2)) / (1 + 1.75 a) with u = a / (a + 2)",
        erfc(9, 10.1),
        erfc(25, 27.3),
    ),
    (
        "kErfInvCentre",
        "erfinv(x) = x P(w - 2.5) with w = -log(1 - x^2), for w < 5",
        erf_inv_centre(10),
        erf_inv_centre(22),
    ),
    (
        "kErfInvTail",
        "erfinv(x) = x P(sqrt(w) - 3), or x P(sqrt(w) - 4) in f64, for w >= 5",
        erf_inv_tail(10, 3, 4),
        erf_inv_tail(31, 4, 6.01),
    ),
    (
        "kLogGamma",
        "lgamma(2 + t) = t P(t) for |t| <= 1/2",
        relative(lambda t: mp.loggamma(2 + t) / t, -0.5, 0.5, 18),
    ),
]


def array(name: str, fit: Fit, single: bool) -> str:
    coefficients, error = remez(fit)
    values = [float(c) for c in coefficients]
    if single:
        values = [struct.unpack("f", struct.pack("f", value))[0] for value in values]
    numbers = [f"{value:.8e}," if single else f"{value:.16e}," for value in values]
    rows = ["    " + " ".join(numbers[i : i + 3]) for i in range(0, len(numbers), 3)]
    head = f"inline constexpr double {name}[] = {{ // Error 2^{float(mp.log(error, 2)):.1f}"
    return "\n".join([head, *rows, "};"])


def main() -> None:
    lines = [
        "// Written by fit_coefficients.py. Coefficients are listed from the constant term up.",
        "// clang-format off",
        '#pragma once\n\n#include "Core/Scalar/Expr.h"\n\nnamespace tenon::scalar {\n',
    ]
    for entry in POLYNOMIALS:
        name, meaning, fits = entry[0], entry[1], entry[2:]
        lines.append(f"// {meaning}.")
        if len(fits) == 1:
            lines.append(array(name, fits[0], single=False) + "\n")
            continue
        lines.append(array(name + "F32", fits[0], single=True))
        lines.append(array(name + "F64", fits[1], single=False))
        lines.append(f"inline constexpr Coefficients {name} = {{{name}F32, {name}F64}};\n")
    lines.append("} // namespace tenon::scalar\n")
    Path(__file__).with_name("Coefficients.h").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
