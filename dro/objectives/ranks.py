"""The weight that CVaR and χ² give each rank of loss, from the largest down: `[models, rows]`.

The trainer passes tensors, and the pages NumPy arrays, so only what both have in common is used.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Values = TypeVar("Values", "Tensor", NDArray[Any])


def kept_mass(counts: Values, eps: Values | float) -> Values:
    """The mass that the largest losses hold once `eps` is dropped, for `counts` of 0, 1, 2, ... up to all rows."""
    rows = counts[:, -1:]
    dropped = rows * eps
    # A whole count must drop whole rows, however `eps` was rounded: the sliver could be an outlier's.
    sliver = dropped - dropped.round()
    dropped = dropped - sliver * (abs(sliver) < 1e-4)
    kept: Values = (counts - dropped).clip(0) / (rows - dropped)
    return kept


def cvar_weights(kept: Values, alpha: Values) -> Values:
    reached: Values = (kept / alpha).clip(max=1)
    return _increments(reached)


def chi2_constants(kept: Values, alpha: Values) -> dict[str, Values]:
    """What `chi2_weights` needs that does not depend on the losses."""
    total = kept[:, 1:]
    return {
        "mass": _increments(kept),
        "total": total.clip(1e-30),
        "radius": (1 + (1 / alpha.clip(1e-9) - 1) ** 2) * total - 1,
        "top": (total == 0).sum(1)[:, None],
    }


def chi2_weights(ranked: Values, constants: dict[str, Values], pick: Callable[[Values, Values, int], Values]) -> Values:
    """In proportion to (loss - eta)+ for the best eta. `pick` takes elements along an axis.

    Let the k largest losses have mass P, mean m and variance v, and r = C^2 P - 1. The rows above the best
    eta are the first k for which eta = m - sqrt(v / r) exceeds the next loss.
    """
    mass, total, radius = constants["mass"], constants["total"], constants["radius"]
    # Measured from the largest kept loss, close losses keep their differences in float32.
    gaps = ranked - pick(ranked, constants["top"], 1)
    moment = mass * gaps
    mean = moment.cumsum(1) / total
    variance = ((moment * gaps).cumsum(1) / total - mean * mean).clip(0)
    clear = (mean[:, :-1] - gaps[:, 1:]) ** 2 * radius[:, :-1] > variance[:, :-1]
    last = (clear.cumsum(1) == 0).sum(1)[:, None]
    slope = pick(radius, last, 1) ** 0.5 / (pick(variance, last, 1) ** 0.5).clip(1e-18)
    weights = ((gaps - pick(mean, last, 1)) * slope + 1).clip(0) * mass
    shares: Values = weights / weights.sum(1)[:, None]
    return shares


def _increments(totals: Values) -> Values:
    increments: Values = totals[:, 1:] - totals[:, :-1]
    return increments
