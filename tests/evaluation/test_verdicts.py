"""The four outcomes of a comparison between methods, and the sentences that report them."""

import re
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.verdicts import share_claimed, study
from dro.evaluation import narrative
from dro.evaluation.comparison import Comparison
from dro.evaluation.methods import Method
from dro.evaluation.selection import select_simplest
from dro.evaluation.significance import Outcome, classify_interval
from dro.evaluation.story import build_story
from dro.groups.grouping import Grouping

CLASSES = ("well", "ill")


def map_methods(comparison, transform):
    return replace(comparison, methods=[transform(method) for method in comparison.methods])


def test_equally_good_methods_are_rarely_told_apart():
    assert share_claimed(100, rows=500) <= 0.05


def test_a_real_gain_is_found():
    assert share_claimed(40, ("better",), gain=0.05) >= 0.8


@pytest.mark.parametrize(
    ("metric", "low", "high", "expected"),
    [
        ("accuracy", 0.001, 0.3, Outcome.BETTER),
        ("accuracy", -0.3, -0.001, Outcome.WORSE),
        ("accuracy", -0.019, 0.019, Outcome.EQUIVALENT),
        ("accuracy", -0.001, 0.03, Outcome.INCONCLUSIVE),
        ("mse", -3, -1, Outcome.BETTER),
        ("mse", -4, 4, Outcome.EQUIVALENT),
        ("mse", -4, 6, Outcome.INCONCLUSIVE),
    ],
)
def test_classify_interval(metric, low, high, expected):
    assert classify_interval(metric, low, high, baseline_score=100) == expected


def build_equivalent_methods():
    comparison = study(0, rows=20_000)
    return map_methods(comparison, lambda method: replace(method, predictions=comparison.methods[0].predictions))


@pytest.mark.parametrize(
    ("build_comparison", "verdict", "title"),
    [
        (lambda: study(0, gain=0.12), "cvar helps: worst-group accuracy goes from", "helps this group"),
        (lambda: study(0, gain=-0.12), "cvar measurably harms", "harms"),
        (lambda: study(0, gain=0.14, groups=2, rows=15), "Cannot tell whether robust training helps", "cannot tell"),
        (build_equivalent_methods, "does not help here", "does not help"),
    ],
)
def test_the_verdict_and_the_story_give_the_same_outcome(build_comparison, verdict, title):
    comparison = build_comparison()
    story = build_story(comparison, "cvar", 1, CLASSES)
    assert verdict in narrative.describe_verdict(comparison)
    assert title in story.change_title
    assert not re.search("erm|cvar|alpha", f"{story.problem} {story.change} {story.cost}", re.IGNORECASE)


def test_doro_is_compared_with_its_plain_form_when_that_does_harm():
    harmed = study(0, gain=-0.12, objectives=2)
    erm = harmed.by_group["erm"].method.predictions
    recovered = map_methods(
        harmed, lambda method: replace(method, predictions=erm) if "doro" in method.name else method
    )
    (sentence,) = narrative.list_doro_recoveries(recovered)
    assert sentence.endswith("(cvar_doro: better).")
    assert not narrative.list_doro_recoveries(study(0, objectives=2))


def keep_seeds(comparison, seed_count):
    seeds = tuple(range(seed_count))
    return map_methods(comparison, lambda each: replace(each, predictions=each.predictions[:seed_count], seeds=seeds))


def test_one_seed_cannot_tell():
    assert narrative.describe_verdict(keep_seeds(study(0, gain=0.12), 1)).startswith("Cannot tell from one seed")


def test_two_seeds_cannot_tell_and_ask_for_more():
    verdict = narrative.describe_verdict(keep_seeds(study(0), 2))
    assert verdict.startswith("Cannot tell")
    assert "More seeds" in verdict


def test_a_gain_that_rests_on_one_seed_is_not_claimed():
    def make_first_seed_perfect(method):
        return replace(
            method, predictions=method.predictions | (np.arange(5)[:, None] == 0) * np.uint8(method.name == "cvar")
        )

    difference = map_methods(study(0), make_first_seed_perfect).versus_erm["cvar"]
    assert difference.change > 0.03
    assert difference.outcome == Outcome.INCONCLUSIVE


def test_jackknife_pseudo_values_of_a_linear_score_are_the_seeds_own():
    single_seeds = study(0).methods[0]
    values = single_seeds.predictions.astype(float)
    # The square root makes each model's squared error linear in its seeds.
    mean, jackknife = values.mean(0, keepdims=True), (values.sum(0) - values) / 4
    method = replace(
        single_seeds, predictions=np.sqrt(mean)[..., None], jackknife_predictions=np.sqrt(jackknife)[..., None]
    )
    comparison = Comparison([method], "mse", np.zeros((values.shape[1], 1)), study(0).grouping)
    np.testing.assert_allclose(comparison.by_group["erm"].seed_row_values, values, atol=1e-6)


def test_a_lower_error_is_better():
    truth, noise = np.zeros((400, 1)), np.random.default_rng(0).normal(size=(3, 400, 1))
    methods = [Method(name, name, scale * noise, (0, 1, 2)) for name, scale in (("erm", 1), ("rex", 0.5))]
    comparison = Comparison(methods, "mse", truth, Grouping(np.arange(400) % 2, ("a", "b")))
    assert comparison.versus_erm["rex"].outcome == Outcome.BETTER


def test_a_threshold_that_trails_within_noise_is_not_said_to_do_as_well():
    comparison = study(0, gain=0.14, rows=400)
    threshold = replace(study(1, gain=0.12, rows=400).methods[1], name="threshold")
    sentence = narrative.describe_threshold_baseline(replace(comparison, methods=[*comparison.methods, threshold]))
    assert sentence.startswith("Cannot tell whether cvar gains more")


@pytest.mark.parametrize(("tolerance", "expected"), [(0, 0.75), (0.02, 0.74), (0.1, 0.7)])
def test_the_simplest_candidate_tied_with_the_best_is_selected(tolerance, expected):
    assert select_simplest([0.7, 0.74, 0.75], lambda score: (score,), lambda a, b: abs(a - b) <= tolerance) == expected
