"""How often is a group called failed? Simulated studies in which the truth is known, with and without training."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

import dro
from dro.evaluation.comparison import Comparison
from dro.evaluation.methods import Method
from dro.evaluation.scores import decisions
from dro.evaluation.slice_discovery import confirm_slices, search_rules
from dro.groups.grouping import Grouping
from dro.runs.api import load_results
from dro.runs.submission import delete_runs
from dro.runs.views.audit import discover_slices

SENSITIVITY = 0.7
SPECIFICITY = 0.85
FOLD_BIAS_DEVIATION = 0.5
"""In standard deviations of the score: how much the models of different folds differ in their threshold."""
SIMULATED_STUDY_COUNT = 1_000
TRAINED_STUDY_COUNT = 100
NULL_DESIGNS = {
    "a 50% outcome": {"prevalences": [0.5] * 4},
    "a 5% outcome": {"prevalences": [0.05] * 4},
    "unequal prevalence at equal sensitivity": {"prevalences": [0.05, 0.1, 0.3, 0.5]},
    "groups that include the outcome": {"prevalences": [0.1, 0.2, 0.2, 0.3], "by_outcome": True},
    "16 sites left out in turn": {"prevalences": [0.07] * 16, "rows_per_group": 300, "leave_out": True},
}
GAP_DESIGNS = {
    "2 groups": {"prevalences": [0.2] * 2, "gap": 0.2},
    "4 groups": {"prevalences": [0.2] * 4, "gap": 0.2},
    "4 groups split by outcome": {"prevalences": [0.2] * 4, "gap": 0.2, "by_outcome": True},
}
"""1,000 rows a group, so 200 events."""


def simulate_scores(random, labels, sensitivities=SENSITIVITY, bias=0.0):
    means = np.where(labels, ndtri(sensitivities), -ndtri(SPECIFICITY))
    return expit(means + bias + random.normal(size=len(labels)))


def simulate_comparison(seed, prevalences, *, rows_per_group=1_000, gap=0.0, by_outcome=False, leave_out=False):
    """Return ERM's comparison under the default metric. Group 0's sensitivity is lower by `gap`."""
    random, group_count = np.random.default_rng(seed), len(prevalences)
    sites = np.repeat(np.arange(group_count), rows_per_group)
    labels = (random.random(len(sites)) < np.array(prevalences)[sites]).view(np.uint8)
    biases = random.normal(0, FOLD_BIAS_DEVIATION * leave_out, group_count)
    scores = simulate_scores(random, labels, SENSITIVITY - gap * (sites == 0), biases[sites])
    metric = "balanced_accuracy" if labels.mean() < 0.2 and not by_outcome else "accuracy"
    group_ids = 2 * sites + labels if by_outcome else sites
    grouping = Grouping(group_ids, tuple(map(str, range(group_ids.max() + 1))))

    def simulate_validation(fold):
        row_indices = np.flatnonzero(sites != fold)[::5]
        method = Method("erm", "ERM", simulate_scores(random, labels[row_indices], bias=biases[fold])[None])
        return Comparison([method], metric, labels[row_indices], grouping.of(row_indices))

    folds = sites if leave_out else None
    method = Method("erm", "ERM", scores[None])
    return Comparison([method], metric, labels, grouping, folds=folds, get_validation=simulate_validation)


def simulate_slice_search(seed, metric, row_count=4_000):
    """Return the slices of a table whose inputs move the prevalence, while errors depend on the class alone."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(row_count, 10))).add_prefix("x")
    labels = (random.random(row_count) < expit(frame["x0"] + frame["x1"] - 2).to_numpy()).view(np.uint8)
    scores, half = simulate_scores(random, labels, 0.3), row_count // 2
    rules = search_rules(frame[:half], labels[:half], (decisions(scores) == labels)[:half], metric)
    everyone = Grouping(np.zeros(half, np.int32), ("Everyone",))
    comparison = Comparison([Method("erm", "ERM", scores[None, half:])], metric, labels[half:], everyone)
    return confirm_slices(rules, frame[half:], comparison, "erm")


def train_study(seed, prevalences, *, rows_per_group=1_000, gap=0.0, by_outcome=False, leave_out=False):
    """Train ERM with the default settings. Return the failed groups' names, and whether a slice is confirmed.

    Given the outcome, the inputs have one distribution at every site, except that a share of site 0's events look like
    non-events: the share that lowers a sensitivity of about 80% by `gap`.
    """
    random = np.random.default_rng(seed)
    sites = np.repeat(np.arange(len(prevalences)), rows_per_group)
    labels = random.random(len(sites)) < np.array(prevalences)[sites]
    has_signal = labels & ~((sites == 0) & (random.random(len(sites)) < gap / 0.75))
    signal = 1.3 if gap else 0.8
    frame = pd.DataFrame(random.normal(size=(len(sites), 4)) + signal * has_signal[:, None]).add_prefix("x")
    inputs = list(frame.columns)
    frame = frame.assign(site=[f"site {site}" for site in sites], outcome=np.where(labels, "yes", "no"))
    with tempfile.TemporaryDirectory() as directory:
        frame.to_csv(path := Path(directory, "study.csv"), index=False)
        keys = {
            "data": {"source": str(path), "target": "outcome", "features": inputs},
            "groups": {"by": ["site", "outcome"] if by_outcome else ["site"]},
            "split": {"leave_one_group_out": True} if leave_out else {"folds": 5},
            "training": {"objectives": [], "references": False, "device": "cpu"},
        }
        summary = dro.run(dro.Experiment.from_dict(keys))
    results = load_results(summary["run"])
    # A rule on an input selects rows that truly are harder, so only the rules on the site are false claims.
    slices = [each for each in discover_slices(results, "erm") if all(c.column == "site" for c in each.rule)]
    delete_runs([results.run])
    return summary["failed_groups"], any(each.gap.is_failure for each in slices)


def compute_rate(is_claimed, study_count):
    return np.mean([is_claimed(seed) for seed in range(study_count)])


def has_failed_group(seed, **design):
    return bool(simulate_comparison(seed, **design).failures)


def finds_gap(seed, **design):
    weak_group = 1 if design.get("by_outcome") else 0
    return weak_group in [gap.group for gap in simulate_comparison(seed, **design).failures]


def has_confirmed_slice(seed, metric):
    return any(each.gap.is_failure for each in simulate_slice_search(seed, metric))


def measure_simulated():
    for name, design in NULL_DESIGNS.items():
        rate = compute_rate(partial(has_failed_group, **design), SIMULATED_STUDY_COUNT)
        yield f"A group is falsely called failed, {name}", f"{rate:.1%}"
    for metric in ("accuracy", "balanced_accuracy"):
        rate = compute_rate(partial(has_confirmed_slice, metric=metric), SIMULATED_STUDY_COUNT)
        yield f"A slice is falsely confirmed, by {metric}", f"{rate:.1%}"
    for name, design in GAP_DESIGNS.items():
        rate = compute_rate(partial(finds_gap, **design), SIMULATED_STUDY_COUNT)
        yield f"A 20-point gap in sensitivity is found, {name}", f"{rate:.1%}"


def measure_trained(designs=NULL_DESIGNS | GAP_DESIGNS):
    for name, design in designs.items():
        failed_groups, has_slice = zip(
            *(train_study(seed, **design) for seed in range(TRAINED_STUDY_COUNT)), strict=True
        )
        if "gap" in design:
            rate = np.mean([any(group.startswith("site 0") for group in groups) for groups in failed_groups])
            yield f"Trained: a gap of about 20 points in sensitivity is found, {name}", f"{rate:.0%}"
        else:
            rates = f"{np.mean(list(map(bool, failed_groups))):.0%}; a site as a slice: {np.mean(has_slice):.0%}"
            yield f"Trained: a group is falsely called failed, {name}", rates
