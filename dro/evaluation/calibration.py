"""Making probabilities mean what they say. This changes the figures shown, and never a decision."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from dro.data.inputs import Array
from dro.evaluation.intervals import wilson

BINS = 10
KNEES = (0.0, 0.5, 0.7, 0.9, 0.97)
SHARPNESS = (8, 64)
ROWS_AT_A_TIME = 4_000


def fit_calibration(logs: Array, context: Array, truth: Array) -> Array:
    """The parameters that `calibrated` takes, by penalised maximum likelihood on validation rows.

    The log-probabilities `[rows, classes]` go through a learned curve, since CVaR bends them and does not just
    flatten them. Each class then gets a shift that is linear in `context` `[rows, columns]`, since balanced
    training moves each cohort's odds by its own amount.
    """
    from scipy.optimize import minimize

    curves, design, rows = np.array(list(_curves(logs.astype(np.float32)))), _design(context), np.arange(len(truth))
    # The fit runs on a unit scale: a collapsed model's log-probabilities differ only in the third decimal.
    curves[0] /= (spread := float(curves[0].std()) or 1.0)
    start = np.append(1.0, np.zeros(len(curves) - 1 + design.shape[1] * logs.shape[1]))
    penalty = np.where(start, 0.01, 1)

    def loss(parameters: Array) -> tuple[float, Array]:
        factors, shifts = np.split(parameters.astype(np.float32), [len(curves)])
        fitted = log_softmax(np.tensordot(factors, curves, 1) + design @ shifts.reshape(design.shape[1], -1), axis=1)
        residuals = np.exp(fitted)
        residuals[rows, truth] -= 1
        value = -fitted[rows, truth].sum(dtype=float) + penalty @ parameters**2 / 2
        slope = np.append(np.tensordot(curves, residuals, 2), design.T @ residuals) + penalty * parameters
        return value / len(rows), slope / len(rows)

    bounds = [(0, None)] + [(None, None)] * (len(start) - 1)
    found: Array = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 80}).x
    found[0] /= spread
    return found


def calibrated(logs: Array, context: Array, parameters: Array) -> Array:
    design, shown = _design(context), np.empty_like(logs)
    factors, shifts = np.split(parameters.astype(logs.dtype), [-design.shape[1] * logs.shape[1]])
    for start in range(0, len(logs), ROWS_AT_A_TIME):
        rows = slice(start, start + ROWS_AT_A_TIME)
        logits = design[rows] @ shifts.reshape(design.shape[1], -1)
        for factor, curve in zip(factors, _curves(logs[rows]), strict=True):
            logits += factor * curve
        shown[rows] = softmax(logits, axis=1)
    return shown


def reliability(claimed: Array, happened: Array) -> pd.DataFrame:
    """In ten equal bands of claimed probability: the mean claim, and how often it came true."""
    rows, claims, hits = (np.bincount(_bands(claimed), weights, BINS) for weights in (None, claimed, happened))
    rows, claims, hits = rows[rows > 0], claims[rows > 0], hits[rows > 0]
    low, high = wilson(hits / rows, rows)
    return pd.DataFrame({"claimed": claims / rows, "observed": hits / rows, "low": low, "high": high, "rows": rows})


def calibration_error(claimed: Array, happened: Array) -> float:
    """The expected calibration error: the mean gap between claim and frequency over those bands."""
    return float(np.abs(np.bincount(_bands(claimed), claimed - happened)).sum() / len(claimed))


def _bands(claimed: Array) -> Array:
    return np.minimum((claimed * BINS).astype(np.intp), BINS - 1)


def _curves(logs: Array) -> Iterator[Array]:
    """What the learned curve is a sum of, each `[rows, classes]`."""
    yield logs - logs.mean(1, keepdims=True)
    yield from (softmax(sharpness * logs, axis=1) for sharpness in SHARPNESS)
    probabilities = np.exp(logs)
    yield from (np.maximum(probabilities - knee, 0) / (1 - knee) for knee in KNEES)


def _design(context: Array) -> Array:
    return np.column_stack([np.ones(len(context)), context]).astype(np.float32)
