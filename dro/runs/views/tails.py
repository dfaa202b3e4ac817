"""What alpha and eps do to a trained model's training rows: which get weight, and which are dropped."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from dro.data.inputs import Array, sample
from dro.data.overview import preview
from dro.groups.splits import Role
from dro.objectives.ranks import chi2_constants, chi2_weights, cvar_weights, kept_mass
from dro.runs.views.results import Results
from dro.training.layers import compute_row_losses

MOST_ROWS = 20_000
MOST_CELLS = 5_000_000
ROWS_LISTED = 200


@dataclass(frozen=True, eq=False)
class Tail:
    """The first fold's training rows, or a sample of them, from the largest loss down."""

    results: Results
    rows: Array
    losses: Array
    weights: Array
    dropped: int

    @property
    def weighted(self) -> int:
        """How many rows get any weight."""
        return int(np.count_nonzero(self.weights > 1e-12))

    def by_group(self) -> pd.DataFrame:
        grouping = self.results.grouping.of(self.rows)
        weight = np.bincount(grouping.ids, self.weights, len(grouping.names))
        shares = {"Share of rows": grouping.sizes / len(self.rows), "Share of weight": weight}
        return pd.DataFrame(shares, grouping.names)[grouping.sizes > 0]

    def dropped_rows(self) -> pd.DataFrame:
        material, rows = self.results.material, self.rows[: min(self.dropped, ROWS_LISTED)]
        table = preview(material.frame[[*material.targets, *material.features[:20]]].iloc[rows])
        added = {"loss": self.losses[: len(rows)]}
        if material.source_rows is not None:
            added["row"] = material.source_rows[rows] + 1
        if material.corrupted is not None:
            added["label in training"] = np.array(material.classes)[material.corrupted[rows]]
        return pd.concat([pd.DataFrame(added).rename(columns=lambda n: f"({n})"), table], axis=1)

    def caught(self) -> tuple[int, int] | None:
        """With label noise: how many corrupted rows are dropped, and how many there are."""
        material = self.results.material
        if material.corrupted is None:
            return None
        wrong = material.corrupted[self.rows] != material.truth[self.rows]
        return int(wrong[: self.dropped].sum()), int(wrong.sum())


def tail(results: Results, objective: str, form: str, *, alpha: float, eps: float) -> Tail:
    """The losses of `objective`'s models, weighted as the DORO objective `form` would weight them."""
    rows, losses = _losses(results, objective)
    kept, share = kept_mass(np.arange(len(rows) + 1.0)[None], eps), np.array(alpha)
    if form == "cvar_doro":
        by_rank = cvar_weights(kept, share)
    else:
        by_rank = chi2_weights(losses[None], chi2_constants(kept, share), np.take_along_axis)
    # Equal losses share their weight evenly, whatever order they were sorted in.
    weights = pd.Series(by_rank[0]).groupby(losses).transform("mean")
    return Tail(results, rows, losses, weights.to_numpy(), int(eps * len(rows) + 1e-9))


@lru_cache(8)
def _losses(results: Results, objective: str) -> tuple[Array, Array]:
    material, encoder = results.material, results.encodings[0]
    rows = sample(material.rows(0, Role.TRAIN), min(MOST_ROWS, MOST_CELLS // encoder.width))
    inputs, targets = encoder.inputs(material.inputs_frame(rows)), material.encode_targets(rows, encoder)
    losses = compute_row_losses(results.weights(objective, 0), inputs, targets)
    order = np.argsort(-losses, kind="stable")
    return rows[order], losses[order].astype(float)
