"""How the default recipe was chosen: cross-validation within each preset's training and validation rows.

No test row takes part. Prints the overall and the worst-group score, averaged over the preset's objectives.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from dro.evaluation.scores import Scorer
from dro.experiment import Split, preset
from dro.groups.splits import Role, assign_roles
from dro.groups.study import study_of
from dro.runs.problems import Material
from dro.training.loop import train
from dro.training.problem import Model

PRESETS = ("ddxplus-age", "stroke", "nhefs", "heart", "dg60")
GRID = [{"learning_rate": rate, "batch_size": batch} for rate, batch in product((3e-3, 1e-2), (256, 512))]


def scores(name):
    study = study_of(preset(name).experiment)
    table, training = study.table, study.experiment.training
    rows = np.flatnonzero(study.roles[0] != Role.TEST)
    grouping = study.grouping.of(rows)
    roles = assign_roles(Split(folds=3), grouping)
    material = Material(
        table.frame.iloc[rows], table.features, table.targets, grouping.ids, roles, training, "accuracy"
    )
    problems = [material.problem(fold, material.fit_encoding(fold)) for fold in range(3)]
    checked = np.concatenate([material.rows(fold, Role.TEST) for fold in range(3)])
    scorer = Scorer("accuracy", material.truth[checked], grouping.ids[checked], len(grouping.names))
    models, found = [Model(setting, seed) for setting in training.settings for seed in range(2)], {}
    for values in GRID:
        folds = [train(replace(p, recipe=replace(p.recipe, **values)), models, "cpu")["test"] for p in problems]
        predictions = np.concatenate(folds, 1)
        overall, worst = scorer.overall()(predictions).mean(), scorer.worst(scorer(predictions)).mean()
        found[tuple(values.values())] = f"{100 * overall:.1f} / {100 * worst:.1f}"
    return pd.Series(found, name=name).rename_axis(list(GRID[0]))


def measure():
    yield "Overall / worst group", f"\n{pd.concat(map(scores, PRESETS), axis=1).to_string()}"
