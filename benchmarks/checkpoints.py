"""Compare checkpoint rules for the objectives over groups by cross-validation inside training rows.

Each table contributes the training and validation rows of its first fold. Every model is trained once; each rule then
picks a checkpoint on the inner validation rows, and the mean over seeds is scored on the inner test rows.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from benchmarks.real_tables import list_real_experiments
from dro.data.inputs import Inputs
from dro.evaluation.scores import Scorer
from dro.experiment import Split
from dro.groups.splits import Role, assign_roles
from dro.groups.study import study_of
from dro.objectives.catalogue import Setting
from dro.runs.problems import Material
from dro.training.loop import train
from dro.training.problem import Model, Rows

SETTINGS = (Setting("balanced"), Setting("group_dro", (0.01,)))
SEED_COUNT = 5
FOLD_COUNT = 5
SPLIT_SEEDS = (1, 2, 3)
TEMPERATURES = (0.05, 0.1, 0.25, 0.5, 1.0)


def record_checkpoints(problem):
    """Return the validation and test probabilities at every checkpoint, each `[checkpoints, models, rows]`."""
    validation, recorded = problem.validation, []
    inputs = Inputs.of(np.concatenate([validation.inputs.dense(), problem.test.dense()]))
    targets = np.concatenate([validation.targets, np.zeros(len(problem.test), np.uint8)])

    def record_predictions(predictions):
        recorded.append(predictions.copy())
        return np.zeros(len(predictions))

    models = [Model(setting, seed) for setting in SETTINGS for seed in range(SEED_COUNT)]
    recording = replace(problem, validation=Rows(inputs, targets), judge=record_predictions)
    train(recording, models, "cpu")
    return np.split(np.array(recorded), [len(validation.inputs)], axis=2)


def score_checkpoints(probabilities, scorer):
    """Return each rule's criterion, `[checkpoints, models]`; higher is better."""
    margins = logit(probabilities.astype(float).clip(1e-7, 1 - 1e-7)) * (2.0 * scorer.truth - 1)

    def score_groups(values):
        return np.array([scorer.scores_of(checkpoint) for checkpoint in values])

    negative_losses = score_groups(-np.logaddexp(0, -margins))
    criteria = {
        "last checkpoint": np.arange(len(margins))[:, None] + np.zeros(margins.shape[:2]),
        "mean group loss": negative_losses[..., scorer.defined].mean(2),
        "worst group loss": scorer.worst(negative_losses),
        "worst group accuracy": scorer.worst(score_groups(margins > 0)) + 1e-6 * np.nanmean(negative_losses, 2),
    }
    for temperature in TEMPERATURES:
        criteria[f"smoothed, temperature {temperature}"] = scorer.worst(score_groups(expit(margins / temperature)))
    return criteria


def cross_validate_rules(experiment, split_seed):
    """Yield the inner test scores of each rule and setting."""
    study = study_of(experiment)
    table, row_indices = study.table, np.flatnonzero(study.roles[0] != Role.TEST)
    grouping, frame = study.grouping.of(row_indices), table.frame.iloc[row_indices]
    labels = frame[table.targets[0]].cat.codes.to_numpy()
    roles = assign_roles(Split(folds=FOLD_COUNT, seed=split_seed), grouping, labels)
    material = Material(frame, table.features, table.targets, grouping.ids, roles, experiment.training, study.metric)

    def build_scorer(rows):
        return Scorer(study.metric, material.truth[rows], grouping.ids[rows], len(grouping.names))

    selected = {}
    for fold in range(FOLD_COUNT):
        validation, test = record_checkpoints(material.problem(fold, material.fit_encoding(fold)))
        for rule, criterion in score_checkpoints(
            validation, build_scorer(material.rows(fold, Role.VALIDATION))
        ).items():
            best = test[criterion.argmax(0), np.arange(test.shape[1])]
            selected.setdefault(rule, []).append(best.reshape(len(SETTINGS), SEED_COUNT, -1).mean(1))
    scorer = build_scorer(np.concatenate([material.rows(fold, Role.TEST) for fold in range(FOLD_COUNT)]))
    for rule, folds in selected.items():
        for predictions in np.concatenate(folds, 1):
            worst = scorer.worst(scorer(predictions[None]))[0]
            yield {"rule": rule, "worst group": worst, "AUROC": roc_auc_score(scorer.truth, predictions)}


def measure():
    scores = pd.DataFrame(
        entry | {"table": name}
        for name, experiment in list_real_experiments().items()
        for split_seed in SPLIT_SEEDS
        for entry in cross_validate_rules(experiment, split_seed)
    )
    for metric in ("worst group", "AUROC"):
        table = 100 * scores.pivot_table(metric, "rule", "table", sort=False)
        yield f"{metric}, in per cent", f"\n{table.assign(mean=table.mean(axis=1)).round(1).to_string()}"
