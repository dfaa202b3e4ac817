from dataclasses import replace
from itertools import chain, repeat

import numpy as np
import pytest
import torch

import dro
from benchmarks import plain
from dro.data.inputs import Inputs
from dro.training import loop, network
from dro.training.batches import stream
from dro.training.layers import log_probabilities, mean_outputs
from dro.training.loop import train
from dro.training.network import Stack
from dro.training.problem import Rows, weights_of
from tests.training.problems import EVERY_OBJECTIVE, model, problem

PAPER = {
    "erm": {},
    "cvar": {"alpha": 0.5},
    "cvar_doro": {"alpha": 0.5, "eps": 0.1},
    "chi2": {"alpha": 0.5},
    "chi2_doro": {"alpha": 0.5, "eps": 0.1},
}


def last_checkpoint(task):
    merits = iter(range(1_000))
    return replace(
        task,
        judge=lambda predictions: np.full(len(predictions), float(next(merits))),
        checkpoint_by_selection_score=True,
    )


def test_a_stack_follows_the_plain_loop():
    task = last_checkpoint(problem(dtype=np.float64, rate=1e-3))
    stacked = train(task, [model(name, 3, **params) for name, params in PAPER.items()], "cpu")
    inputs, labels = torch.tensor(task.train.inputs.numbers), torch.tensor(task.train.targets).long()
    batches = stream("shuffled", 3, task.groups)(50 * 40).reshape(50, 40)
    start = Stack(task.sizes, [3], None, like=inputs).layers
    for place, (name, params) in enumerate(PAPER.items()):
        one = plain.network(task.sizes).double()
        for layer, (weight, bias) in zip(one[::2], start, strict=True):
            layer.load_state_dict({"weight": weight[0].T, "bias": bias[0, 0]})
        plain.train(one, [(inputs[rows], labels[rows]) for rows in batches], name, **params)
        for depth, layer in enumerate(one[::2]):
            # Brent's method finds eta only to about the square root of float64's precision.
            tolerance = 1e-6 if name.startswith("chi2") else 1e-12
            np.testing.assert_allclose(
                stacked[f"weight_{depth}"][place], layer.weight.detach().T, atol=tolerance, rtol=0
            )
            assert (layer.weight.T - start[depth][0][0]).abs().max() > 0.01


@pytest.mark.parametrize("regression", [False, True])
def test_every_objective_learns_and_is_the_same_alone(regression):
    task = problem(120, dtype=np.float64, regression=regression)
    together = train(task, EVERY_OBJECTIVE, "cpu")
    assert (together["loss"] < 0.8 * together["curve_loss"][:, 0]).all()
    for place, each in list(enumerate(EVERY_OBJECTIVE))[1::2]:
        np.testing.assert_allclose(train(task, [each], "cpu")["weight_0"][0], together["weight_0"][place], atol=1e-7)


def test_the_same_seed_twice_is_identical_and_another_is_not():
    first, second = (train(problem(), [model("chi2"), model("chi2", 1)], "cpu")["weight_1"] for _ in range(2))
    assert (first == second).all() and not np.allclose(first[0], first[1])


def test_group_dro_without_a_step_is_balanced():
    weights = train(problem(dtype=np.float64), [model("balanced"), model("group_dro", step=0)], "cpu")["weight_0"]
    np.testing.assert_allclose(weights[0], weights[1], atol=1e-10)


def test_graph_dro_without_tau_trains_on_the_prior():
    task = problem()
    np.testing.assert_allclose(
        train(task, [model("graph_dro", tau=0)], "cpu")["curve_weights"][0, -1], task.prior, atol=1e-5
    )


def test_an_unscaled_column_does_not_make_erm_diverge():
    trained = train(problem(scale=1e6), [model("erm")], "cpu")
    assert not trained["diverged"][0]
    assert np.isfinite(trained["weight_0"]).all()


def test_a_model_that_diverges_fails_alone():
    task = problem(scale=1e12, regression=True)
    found = train(task, [model("erm"), model("irm", irm_weight=1e6)], "cpu")
    assert found["diverged"].tolist() == [False, True]
    np.testing.assert_allclose(found["weight_0"][0], train(task, [model("erm")], "cpu")["weight_0"][0], atol=1e-4)


def score_checkpoints(task, scores):
    """Return `task` with a selection score that takes the given values at successive checkpoints, and then 0."""
    remaining = chain(scores, repeat(0))
    return replace(task, judge=lambda predictions: np.full(len(predictions), float(next(remaining))))


def test_a_group_objective_keeps_its_best_checkpoint_and_ties_go_to_the_lower_loss():
    task = problem()
    trained = train(score_checkpoints(task, [0, 0, 9, 0, 9]), [model("balanced")], "cpu")
    assert trained["step"][0] == task.recipe.checkpoints()[4]
    assert (mean_outputs(weights_of(trained), task.validation.inputs).argmax(1) == trained["validation"][0]).all()


@pytest.mark.parametrize("objective", ["irm", "rex"])
def test_no_checkpoint_before_the_penalty_counts(objective):
    task = problem(120)
    trained = train(score_checkpoints(task, range(20, 0, -1)), [model(objective)], "cpu")
    assert trained["step"][0] == min(step for step in task.recipe.checkpoints() if step > 30)


@pytest.mark.parametrize("objective", PAPER)
def test_a_row_objective_keeps_the_checkpoint_with_its_lowest_validation_risk(objective):
    task = problem(300, rate=0.1, dtype=np.float64)
    task = replace(
        task, validation=Rows(task.validation.inputs, np.where(np.arange(200) % 9, task.validation.targets, 0))
    )
    models, checkpoints, risks = [model(objective, **PAPER[objective])], task.recipe.checkpoints(), []
    for index in range(len(checkpoints)):
        forced = replace(score_checkpoints(task, [0] * index + [9]), checkpoint_by_selection_score=True)
        logs = log_probabilities(weights_of(train(forced, models, "cpu")), task.validation.inputs)
        losses = torch.tensor(-logs[np.arange(200), task.validation.targets])
        risks.append(dro.risk(losses, objective, **PAPER[objective]).item())
    assert train(score_checkpoints(task, [9]), models, "cpu")["step"][0] == checkpoints[np.argmin(risks)]


def test_repeated_rows_count_as_often_as_they_occur():
    task, rows = problem(), np.r_[0:20, [3] * 30]
    checked = Rows(task.validation.inputs[rows], np.arange(50, dtype=np.uint8) % 3)
    found = train(last_checkpoint(replace(task, validation=checked, test=task.test[rows])), [model("erm")], "cpu")
    weights = weights_of(found)
    logs = log_probabilities(weights, checked.inputs)
    assert found["loss"][0] == pytest.approx(-logs[np.arange(50), checked.targets].mean(), rel=1e-4)
    assert (found["test"][0] == mean_outputs(weights, task.test[rows]).argmax(1)).all()


def test_sparse_inputs_train_like_dense_ones(monkeypatch):
    task = problem(dtype=np.float64)

    def with_ones(inputs):
        return Inputs(inputs.numbers, 6 + (inputs.numbers[:, :1] > 0).astype(np.int16) * 2, 8)

    train_rows, checked = (Rows(with_ones(rows.inputs), rows.targets) for rows in (task.train, task.validation))
    task = replace(task, train=train_rows, validation=checked, test=with_ones(task.test))
    dense = train(task, [model("erm")], "cpu")
    monkeypatch.setattr(network, "DENSE_CELLS", 0)
    np.testing.assert_allclose(train(task, [model("erm")], "cpu")["weight_0"], dense["weight_0"], atol=1e-12)


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        MemoryError(),
    ],
)
def test_out_of_memory_splits_the_stack(monkeypatch, error):
    task, models, whole = problem(dtype=np.float64), EVERY_OBJECTIVE[:5], loop._train
    expected = train(task, models, "cpu")

    def cramped(task, models, *rest):
        if len(models) > 2:
            raise error
        return whole(task, models, *rest)

    monkeypatch.setattr(loop, "_train", cramped)
    np.testing.assert_allclose(train(task, models, "cpu")["weight_0"], expected["weight_0"], atol=1e-9)


def test_shuffled_batches_go_through_every_row_and_balanced_ones_through_every_group():
    groups = np.repeat([0, 1, 2], [97, 2, 1])
    draw = stream("shuffled", 0, groups)
    assert sorted([*draw(64), *draw(36)]) == list(range(100))
    assert np.bincount(groups[stream("balanced", 0, groups)(30)]).tolist() == [10, 10, 10]
