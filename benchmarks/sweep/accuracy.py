"""Whether a result is accurate enough, given XLA's and the reference."""

from typing import Any

import jax.numpy as jnp
import numpy as np

Verdict = dict[str, Any]

TIMES_XLA, EPSILONS = 4, 4
SAMPLES_THAT_MAY_DIFFER = 1e-3
F64_OVER_F32 = np.finfo(np.float64).eps / np.finfo(np.float32).eps


def is_float(x: np.ndarray) -> bool:
    return jnp.issubdtype(x.dtype, jnp.inexact)


def widen(x: np.ndarray) -> np.ndarray:
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64) if is_float(x) else x


def kind(x: np.ndarray) -> np.ndarray:
    """0 for a number, 1 or -1 for an infinity, and 2 for NaN."""
    return np.where(np.isfinite(x), 0, np.where(np.isnan(x), 2, np.sign(x.real)))


def norm(x: np.ndarray) -> float:
    # BLAS would leave threads spinning during the timings.
    return float(np.sqrt(np.sum(np.abs(x) ** 2)))


def errors(ours: np.ndarray, xla: np.ndarray, reference: np.ndarray) -> list[float]:
    """The norm-wise errors of the first two, over the elements where all three are finite."""
    finite = np.isfinite(ours) & np.isfinite(xla) & np.isfinite(reference)
    if not finite.all():
        ours, xla, reference = ours[finite], xla[finite], reference[finite]
    return [norm(x - reference) / (norm(reference) or 1) for x in (ours, xla)]


def strays(ours: np.ndarray, xla: np.ndarray, reference: np.ndarray) -> int:
    return int(np.count_nonzero((ours != xla) & (ours != reference)))


def judge(ours: np.ndarray, xla: np.ndarray, other: np.ndarray, is_f64: bool) -> Verdict:
    """`other` is XLA's result in f64, or in f32 if the case itself is f64.

    `excess` is the error as a multiple of what is allowed.
    """
    if not is_float(xla):
        count = strays(ours, xla, xla if is_f64 else other)
        return {"excess": np.inf if count else 0, "why": f"{count} of {xla.size} elements differ"}
    epsilon = float(jnp.finfo(xla.dtype).eps)
    ours, xla, other = widen(ours), widen(xla), widen(other)
    reference = xla if is_f64 else other
    if not all(np.isfinite(x).all() for x in (ours, xla, reference)):
        if count := strays(kind(ours), kind(xla), kind(reference)):
            why = f"{count} of {xla.size} elements differ in being NaN or infinite"
            return {"excess": np.inf, "why": why}
    error, xla_error = errors(ours, other if is_f64 else xla, reference)
    xla_error *= F64_OVER_F32 if is_f64 else 1
    return {
        "excess": float(error / (TIMES_XLA * xla_error + EPSILONS * epsilon)),
        "error": error,
        "xla_error": float(xla_error),
        "why": f"error {error:.1e}, XLA's {xla_error:.1e}",
    }


def judge_samples(ours: np.ndarray, xla: np.ndarray) -> Verdict:
    """Another rounding can change whether a sample is rejected, so a few may be far apart."""
    tolerance = float(jnp.finfo(xla.dtype).eps) ** 0.5 if is_float(xla) else 0
    near = np.isclose(widen(ours), widen(xla), tolerance, tolerance, equal_nan=True)
    count = int(np.count_nonzero(~near))
    excess = count / max(1, SAMPLES_THAT_MAY_DIFFER * xla.size)
    return {"excess": excess, "why": f"{count} of {xla.size} samples differ"}
