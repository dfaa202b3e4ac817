"""How much ERM relies on each input. One that dominates may be a leak that screening missed."""

import numpy as np

from dro.data.inputs import Array, Inputs, sample
from dro.groups.splits import Role
from dro.runs.views.results import Results
from dro.training.layers import compute_row_losses

MAX_ROW_COUNT = 2_000
MIN_ROW_COUNT = 30
MAX_CELL_COUNT = 50_000_000
"""Over all permutations together, which keeps a wide table's within about a second."""


def compute_importance(results: Results) -> dict[str, float]:
    """Return each input's share of the rise in loss when it is permuted, largest first.

    It is measured with the first seed on the first fold's validation rows. Correlated inputs stand in for each other.
    """
    if "erm" not in results.choices:
        return {}
    material, encoding = results.material, results.encodings[0]
    row_count = min(MAX_ROW_COUNT, max(MIN_ROW_COUNT, MAX_CELL_COUNT // (encoding.width * len(material.features) + 1)))
    row_indices = sample(material.rows(0, Role.VALIDATION), row_count)
    inputs = encoding.inputs(material.inputs_frame(row_indices)).dense()
    targets = material.encode_targets(row_indices, encoding)
    weights = {name: array[:1] for name, array in results.weights("erm", 0).items()}

    def compute_loss(inputs: Array) -> float:
        return float(compute_row_losses(weights, Inputs.of(inputs), targets).mean())

    baseline, order, increases = compute_loss(inputs), np.random.default_rng(0).permutation(len(targets)), {}
    for name, indices in encoding.list_input_indices().items():
        original = inputs[:, indices]
        inputs[:, indices] = original[order]
        increases[name] = max(0.0, compute_loss(inputs) - baseline)
        inputs[:, indices] = original
    total = sum(increases.values()) or 1.0
    return {name: round(increases[name] / total, 4) for name in sorted(increases, key=lambda name: -increases[name])}
