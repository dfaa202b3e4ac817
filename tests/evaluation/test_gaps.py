"""Like with like: when a group or a slice is called failed."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from benchmarks import failures
from dro.evaluation import narrative
from dro.evaluation.comparison import Comparison
from dro.evaluation.methods import Method
from dro.evaluation.slice_discovery import confirm_slices, search_rules
from dro.evaluation.story import build_story
from dro.groups.grouping import Grouping, rule_words


@pytest.mark.parametrize("design", failures.NULL_DESIGNS)
def test_equally_hard_groups_are_rarely_called_failed(design):
    assert failures.compute_rate(partial(failures.has_failed_group, **failures.NULL_DESIGNS[design]), 60) <= 0.05


@pytest.mark.parametrize("design", failures.GAP_DESIGNS)
def test_a_gap_in_sensitivity_is_found(design):
    assert failures.compute_rate(partial(failures.finds_gap, **failures.GAP_DESIGNS[design]), 40) >= 0.8


def test_a_left_out_sites_own_model_would_be_called_failed_without_its_validation_rows():
    design = failures.NULL_DESIGNS["16 sites left out in turn"]
    comparisons = [replace(failures.simulate_comparison(seed, **design), get_validation=None) for seed in range(20)]
    assert np.mean([bool(comparison.failures) for comparison in comparisons]) > 0.2


def test_prevalence_alone_rarely_makes_a_weak_slice():
    assert failures.compute_rate(partial(failures.has_confirmed_slice, metric="accuracy"), 20) <= 0.05


@pytest.mark.parametrize("is_weak_in_confirmation_rows", [True, False])
def test_a_slice_is_confirmed_only_on_other_rows(is_weak_in_confirmation_rows):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.normal(size=4_000), "ward": pd.Categorical(random.choice(list("ABC"), 4_000))})
    labels = random.integers(0, 2, 4_000, np.uint8)
    is_weak = (frame["ward"] == "B") & ((frame.index < 2_000) | is_weak_in_confirmation_rows)
    is_correct = random.random(4_000) < np.where(is_weak, 0.5, 0.9)
    rules = search_rules(frame[:2_000], labels[:2_000], is_correct[:2_000], "accuracy")
    method = Method("erm", "ERM", (labels ^ ~is_correct)[None, 2_000:])
    comparison = Comparison([method], "accuracy", labels[2_000:], Grouping(np.zeros(2_000, int), ("Everyone",)))
    first = confirm_slices(rules, frame[2_000:], comparison, "erm")[0]
    assert rule_words(first.rule) == "ward: B"
    assert first.gap.is_failure == is_weak_in_confirmation_rows


def test_low_sensitivity_everywhere_is_a_finding_about_the_threshold():
    comparison = failures.simulate_comparison(0, [0.1, 0.1, 0.2])
    comparison = replace(comparison, methods=[replace(comparison.methods[0], threshold=0.99)])
    assert comparison.failures == []
    assert "finding about the threshold" in narrative.describe_failed_groups(comparison)[-1]
    assert "in every group" in build_story(comparison, None, 0, ("well", "ill")).problem_title


def test_a_cell_is_compared_with_the_same_outcome_in_other_groups():
    comparison = failures.simulate_comparison(0, [0.2, 0.2], gap=0.3, by_outcome=True)
    (gap,) = comparison.failures
    assert gap.group == 1
    assert gap.reference_score == pytest.approx(comparison.by_group["erm"].scores[3])


def test_a_regression_group_with_larger_errors_is_called_failed():
    groups, errors = np.arange(900) % 3, np.random.default_rng(0).normal(size=(1, 900, 1))
    method = Method("erm", "ERM", errors * np.where(groups == 2, 2, 1)[:, None])
    comparison = Comparison([method], "mse", np.zeros((900, 1)), Grouping(groups, ("a", "b", "c")))
    assert [gap.group for gap in comparison.failures] == [2]
