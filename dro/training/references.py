"""Reference models from scikit-learn, on the same rows and inputs as the networks."""

import warnings
from typing import Any

import numpy as np

from dro.data.inputs import Array, Inputs, sample
from dro.training.problem import Problem

LABELS = {"linear": "Linear model", "trees": "Boosted trees"}
MOST_CELLS = 30_000_000
"""They need dense inputs."""
MOST_TREE_CELLS = 150_000_000
"""Boosting grows a tree for every class."""


def fitted_rows(problem: Problem) -> Array:
    """The training rows, or of a large table a sample of them."""
    inputs = problem.train.inputs
    return sample(len(inputs), max(1_000, min(MOST_CELLS, MOST_TREE_CELLS // problem.outputs) // inputs.width))


def reference_predictions(problem: Problem) -> dict[str, Array]:
    """Each reference's test predictions, in the form of one network's."""
    from sklearn import ensemble, linear_model, multioutput

    train, rows = problem.train, fitted_rows(problem)
    inputs, targets = train.inputs[rows].dense(), train.targets[rows]
    trees: dict[str, Any] = {"l2_regularization": 1.0, "random_state": 0}
    if targets.ndim == 2:
        models = {
            "linear": linear_model.Ridge().fit(inputs, targets),
            "trees": multioutput.MultiOutputRegressor(ensemble.HistGradientBoostingRegressor(**trees)).fit(
                inputs, targets
            ),
        }
    else:
        models = {}
        known = sample(np.flatnonzero(np.isin(problem.validation.targets, targets)), len(rows) // 4 + 1)
        if len(np.unique(targets)) > 1 and len(known):
            with warnings.catch_warnings(action="ignore"):  # Unscaled inputs converge slowly.
                models["linear"] = linear_model.LogisticRegression(max_iter=200).fit(inputs, targets)
            models["trees"] = ensemble.HistGradientBoostingClassifier(early_stopping=True, **trees).fit(
                inputs, targets, X_val=problem.validation.inputs[known].dense(), y_val=problem.validation.targets[known]
            )
    return {name: _predictions(model, problem.test, problem) for name, model in models.items()}


def _predictions(model: Any, inputs: Inputs, problem: Problem) -> Array:
    step, pieces = MOST_CELLS // inputs.width, []
    for start in range(0, len(inputs), step):
        some = inputs[start : start + step].dense()
        if problem.train.targets.ndim == 2:
            pieces.append(model.predict(some).reshape(len(some), -1).astype(np.float32))
        elif problem.outputs == 2:
            pieces.append(model.predict_proba(some)[:, model.classes_ == 1].sum(1).astype(np.float32))
        else:
            pieces.append(model.predict(some).astype(np.uint8))
    return np.concatenate(pieces)[None]
