"""The measures that clinicians ask for, per group and with intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.evaluation.calibration import calibration_error, reliability
from dro.evaluation.intervals import Bootstrap
from dro.evaluation.methods import Method, Scored
from dro.evaluation.scores import Scorer, decisions
from dro.experiment import Metric
from dro.groups.grouping import Grouping

GRAVE = 2
"""Severities up to this are grave."""
CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Answers:
    """A classifier's held-out predictions, with what calibration adds to them."""

    truth: Array
    method: Method
    top_classes: Array
    """`[rows, up to 3]`: the likeliest classes by the model's own output."""
    claimed: Array
    """The calibrated probability of the positive class, or with more classes of the predicted one."""
    patients: Array | None = None

    @property
    def binary(self) -> bool:
        return self.method.predictions.dtype.kind == "f"

    @property
    def score(self) -> Array:
        """Of two classes, the model's own output for the positive one."""
        score: Array = self.method.predictions[0]
        return score

    @property
    def happened(self) -> Array:
        happened: Array = self.truth == (1 if self.binary else self.method.decisions[0])
        return happened

    def decide(self, threshold: float) -> Array:
        class_indices: Array = decisions(self.method.predictions, threshold)[0]
        return class_indices

    def of(self, rows: Array) -> "Answers":
        patients = None if self.patients is None else self.patients[rows]
        return Answers(
            self.truth[rows], self.method.select_rows(rows), self.top_classes[rows], self.claimed[rows], patients
        )


def measures(answers: Answers, grouping: Grouping, threshold: float, grave: Array | None = None) -> pd.DataFrame:
    """One row a group and measure, with everyone first. `grave` says of each class whether it is."""
    truth, decided = answers.truth, answers.decide(threshold)
    right, everyone = decided == truth, np.ones(len(truth), bool)
    if answers.binary:
        shares = {
            "sensitivity": (right, truth == 1),
            "specificity": (right, truth == 0),
            "PPV": (right, decided == 1),
            "NPV": (right, decided == 0),
        }
    else:
        in_three = (answers.top_classes == truth[:, None]).any(1)
        shares = {"accuracy": (right, everyone), "top-3 accuracy": (in_three, everyone)}
        if grave is not None and grave.any():
            shares["grave diagnoses missed"] = (~right, grave[truth])
    parts = []
    for each in (Grouping(np.zeros(len(truth), np.int32), ("Everyone",)), grouping):
        for name, (hits, rows) in shares.items():
            parts.append(_measure(name, "accuracy", hits.view(np.uint8), everyone, rows, each, answers))
        if answers.binary:
            parts.append(_measure("AUROC", "auroc", answers.score, truth, everyone, each, answers))
    return pd.concat(parts, ignore_index=True)


def _measure(
    name: str, metric: Metric, predictions: Array, truth: Array, rows: Array, grouping: Grouping, answers: Answers
) -> pd.DataFrame:
    scorer = Scorer(metric, truth[rows].view(np.uint8), grouping.ids[rows], len(grouping.names))
    patients = None if answers.patients is None or not rows.any() else answers.patients[rows]
    scored = Scored(Method(name, name, predictions[None, rows]), Bootstrap(scorer, patients))
    low, high = scored.intervals()
    table = {"group": grouping.names, "measure": name, "value": scored.scores, "low": low, "high": high}
    return pd.DataFrame(table | {"rows": scorer.sizes})[grouping.sizes > 0]


def reliability_curve(answers: Answers) -> pd.DataFrame:
    return reliability(answers.claimed, answers.happened).rename(columns={"claimed": "x", "observed": "y"})


def calibration_errors(answers: Answers, grouping: Grouping) -> pd.Series:
    """The expected calibration error for everyone, then for each group."""
    happened, members = answers.happened, pd.Series(grouping.ids).groupby(grouping.ids).indices
    errors = [calibration_error(answers.claimed[rows], happened[rows]) for rows in (slice(None), *members.values())]
    return pd.Series(errors, ["Everyone", *(grouping.names[group] for group in members)])


def roc(answers: Answers) -> pd.DataFrame:
    """Empty unless both classes occur."""
    if answers.truth.all() or not answers.truth.any():
        return pd.DataFrame({"x": [], "y": []})
    thresholds = np.append(np.quantile(answers.score, np.linspace(0, 1, CURVE_POINTS), method="lower"), np.inf)
    true, false = _alarms(answers.score, answers.truth, thresholds)
    return pd.DataFrame({"x": false / false[0], "y": true / true[0]})


def net_benefit(claimed: Array, truth: Array) -> pd.DataFrame:
    """The decision curve (Vickers and Elkin): true less weighted false alarms a patient, acting from risk x."""
    risks = np.linspace(0.02, 0.9, 45)
    true, false = _alarms(claimed, truth, risks)
    return pd.DataFrame({"x": risks, "y": (true - false * risks / (1 - risks)) / len(truth)})


def confusion(answers: Answers, threshold: float, classes: tuple[str, ...]) -> pd.DataFrame:
    """Rows are the truth and columns the answer."""
    count = len(classes)
    cells = np.bincount(answers.truth.astype(np.intp) * count + answers.decide(threshold), minlength=count**2)
    return pd.DataFrame(cells.reshape(count, count), classes, classes)


def _alarms(score: Array, truth: Array, thresholds: Array) -> list[Array]:
    """How many positive rows, and how many negative ones, reach each threshold."""
    return [len(side) - np.searchsorted(np.sort(side), thresholds) for side in (score[truth == 1], score[truth == 0])]
