"""Simulated tables of awkward shapes, each with its experiment's keys."""

import os

import numpy as np
import pandas as pd

from dro.objectives.catalogue import OBJECTIVES

ONE_MODEL = {"objectives": [], "seeds": 1}


def numbers(rows, columns, groups, classes):
    random = np.random.default_rng(1)
    values, sites = random.normal(size=(rows, columns - 2)), random.integers(0, groups, rows)
    values[:, 0] += sites / groups
    signal = values[:, :8] @ random.normal(size=(min(8, columns - 2), classes)) + random.gumbel(size=(rows, classes))
    frame = pd.DataFrame(values.round(2)).add_prefix("x")
    return frame.assign(site=[f"Site {site}" for site in sites], outcome=[f"Class {n}" for n in signal.argmax(1)])


def release(rows):
    """In the DDXPlus release's format: resampled from the file that `DRO_RELEASE_SAMPLE` names, or else simulated."""
    random = np.random.default_rng(1)
    if sample := os.environ.get("DRO_RELEASE_SAMPLE"):
        patients = pd.read_csv(sample)
    else:
        diagnoses = random.integers(0, 49, 50_000)
        signs = [[f"E_{(19 * each + n) % 972}" for n in random.choice(90, 20, replace=False)] for each in diagnoses]
        patients = pd.DataFrame(
            {
                "AGE": random.integers(0, 100, len(signs)),
                "DIFFERENTIAL_DIAGNOSIS": [str([[f"Diagnosis {each}", random.random()]] * 9) for each in diagnoses],
                "SEX": random.choice(["F", "M"], len(signs)),
                "PATHOLOGY": [f"Diagnosis {each}" for each in diagnoses],
                "EVIDENCES": list(map(str, signs)),
                "INITIAL_EVIDENCE": [each[0] for each in signs],
            }
        )
    # Ages are drawn afresh, so that rows rarely repeat: the trainer would predict repeated ones only once.
    return patients.sample(rows, replace=True, random_state=1).assign(AGE=random.uniform(0, 100, rows).round(2))


def _keys(training):
    return {"data": {"target": "outcome"}, "groups": {"by": ["site"]}, "training": training}


_RELEASE = {"data": {}, "groups": {"by": ["SEX", "AGE"]}, "training": ONE_MODEL}
SHAPES = {
    "300 rows, 5 columns, 2 groups, 2 classes; 1 model a fold": (lambda: numbers(300, 5, 2, 2), _keys(ONE_MODEL)),
    "5,000 rows, 2,000 columns; 25 models": (lambda: numbers(5_000, 2_000, 4, 2), _keys({"alpha": [0.7]})),
    "50,000 rows, 500 groups; every objective, 55 models": (
        lambda: numbers(50_000, 12, 500, 2),
        _keys({"objectives": list(OBJECTIVES), "alpha": [0.7]}),
    ),
    "50,000 rows, 49 classes; 405 models": (
        lambda: numbers(50_000, 12, 6, 49),
        _keys({"alpha": [n / 20 for n in range(1, 21)]}),
    ),
    "1,300,000 rows, 12 columns, 2 classes; 25 models": (lambda: numbers(1_300_000, 12, 6, 2), _keys({"alpha": [0.7]})),
    "Release format, 1,300,000 rows; 1 model": (lambda: release(1_300_000), _RELEASE),
}
