"""A run's held-out predictions as one table, from which anyone can recount its figures."""

import numpy as np
import pandas as pd

from dro.groups.grouping import distinct
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import Results


def build_prediction_table(results: Results) -> pd.DataFrame:
    """Return one line for each objective and held-out row; docs/interfaces.md lists the columns."""
    material, patient = results.material, results.run.record.patient
    assert material.source_rows is not None
    row_columns = {
        "row": material.source_rows[results.test_rows] + 1,
        "fold": results.test_folds,
        "group": pd.Categorical.from_codes(material.groups[results.test_rows], results.grouping.names),
    }
    parts = [
        pd.DataFrame(row_columns | {"method": f"mlp/{objective}"} | _build_prediction_columns(results, objective))
        for objective in results.chosen
    ]
    order = np.argsort(results.test_rows, kind="stable")
    table = pd.concat([part.iloc[order] for part in parts], ignore_index=True)
    if patient:
        patient_ids = material.frame[patient].array[np.tile(results.test_rows[order], len(parts))]
        table.insert(1, distinct([*table.columns, patient])[-1], patient_ids)
    return table


def _build_prediction_columns(results: Results, objective: str) -> dict[str, object]:
    classes, targets, method = results.material.classes, results.material.targets, results.chosen[objective]
    if not classes:
        return {
            prefix if len(targets) == 1 else f"{prefix}: {target}": values[:, index]
            for prefix, values in (("y_true", results.truth), ("y_pred", method.predictions[0]))
            for index, target in enumerate(targets)
        }
    columns: dict[str, object] = {
        "y_true": pd.Categorical.from_codes(results.truth, classes),
        "y_pred": pd.Categorical.from_codes(method.decisions[0], classes),
    }
    if len(classes) == 2:
        answers = predictor_of(results, objective).answers
        columns |= {"score": answers.score, "probability": answers.claimed}
    return columns
