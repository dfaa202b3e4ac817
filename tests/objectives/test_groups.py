import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from dro.objectives.batch import Batch, function_of, row_losses
from dro.objectives.catalogue import OBJECTIVES, checked_setting

ONE = torch.tensor(1.0)


def call(objective, batch, state=None, **params):
    values = checked_setting(objective, params).params
    tensors = {name: batch.losses.new_full((len(batch.losses), 1), value) for name, value in values.items()}
    return function_of(objective)(batch, state or {}, **tensors)


def of_losses(losses, groups, prior):
    losses, prior = torch.tensor([losses], dtype=torch.float64), torch.tensor(prior, dtype=torch.float64)
    return Batch(losses, groups=torch.tensor([groups]), prior=prior, progress=ONE)


def of_outputs(outputs, targets, groups, count):
    prior = torch.full((count,), 1 / count, dtype=outputs.dtype)
    return Batch(row_losses(outputs, targets), outputs, targets, groups, prior, ONE)


def drawn(models, rows, count, regression):
    random = torch.Generator().manual_seed(0)
    outputs = torch.randn(models, 3, rows, dtype=torch.float64, generator=random)
    values = torch.randn(models, 3, rows, dtype=torch.float64, generator=random)
    targets = values if regression else values.argmax(1, keepdim=True)
    return outputs.requires_grad_(), targets, torch.randint(count, (models, rows), generator=random)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("objective", OBJECTIVES)
class TestEveryObjective:
    def test_gradient_is_the_finite_difference(self, objective, regression):
        outputs, targets, groups = drawn(2, 9, 3, regression)
        still = {"step": 0} if objective == "group_dro" else {}  # Its weights are held fixed within a step.
        assert torch.autograd.gradcheck(
            lambda o: call(objective, of_outputs(o, targets, groups, 3), **still)[0], outputs
        )

    def test_a_model_does_not_depend_on_its_neighbours(self, objective, regression):
        tensors = drawn(3, 12, 3, regression)
        alone = call(objective, of_outputs(*(tensor[1:2] for tensor in tensors), 3))[0]
        torch.testing.assert_close(call(objective, of_outputs(*tensors, 3))[0][1:2], alone)

    def test_twenty_groups_in_a_batch_of_eight(self, objective, regression):
        outputs, targets, groups = drawn(2, 8, 20, regression)
        risk, _ = call(objective, of_outputs(outputs, targets, groups, 20))
        (gradient,) = torch.autograd.grad(risk.sum(), outputs)
        assert risk.isfinite().all() and gradient.isfinite().all() and gradient.abs().sum() > 0


@pytest.mark.parametrize("count", [2, 10])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_equal_losses_are_the_risk(objective, count):
    batch = of_outputs(torch.zeros(1, 1, 20), torch.full((1, 1, 20), 1.5), torch.arange(20)[None] % count, count)
    assert call(objective, batch)[0].item() == pytest.approx(2.25)


def test_balanced_ignores_group_sizes():
    assert call("balanced", of_losses([1, 1, 1, 5], [0, 0, 0, 1], [0.5, 0.5]))[0].item() == 3


def test_group_dro_follows_its_update():
    batch = of_losses([1, 3], [0, 1], [0.5, 0.5])
    risk, state = call("group_dro", batch, call("group_dro", batch, step=0.5)[1], step=0.5)
    weights = np.exp([1, 3]) / np.exp([1, 3]).sum()
    assert state["weights"][0].tolist() == pytest.approx(weights)
    assert risk.item() == pytest.approx(weights @ [1, 3])


def test_an_absent_group_keeps_its_weight():
    _, state = call("group_dro", of_losses([1, 9], [0, 1], [0.25] * 4), step=1)
    assert state["weights"][0, 2:].tolist() == pytest.approx([0.25, 0.25])
    assert state["weights"].sum().item() == pytest.approx(1)


def test_group_dro_does_not_overflow():
    batch, state = of_losses([100, 1], [0, 1], [0.5, 0.5]), {}
    for _ in range(50):
        risk, state = call("group_dro", batch, state, step=1)
    assert risk.item() == pytest.approx(100)


def test_penalties_by_hand_and_after_the_warm_up():
    # Outputs 1 and 2 for targets 0: losses 1 and 4, and slopes in the scale 2 and 8.
    outputs = torch.tensor([[[1.0, 2.0]]], requires_grad=True)
    batch = of_outputs(outputs, torch.zeros(1, 1, 2), torch.tensor([[0, 1]]), 2)
    assert call("irm", batch, irm_weight=1)[0].item() == 2.5 + (4 + 64) / 2
    assert call("rex", batch, rex_weight=2)[0].item() == 2.5 + 2 * 2.25
    assert call("sd", batch, sd_weight=2)[0].item() == 2.5 + 2.5
    batch.progress = torch.tensor(0.0)
    assert call("irm", batch)[0].item() == call("rex", batch)[0].item() == 2.5


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 9)), min_size=2, max_size=8), st.floats(0, 1))
def test_graph_dro_is_the_worst_case_within_total_variation(pairs, tau):
    losses, prior = np.array(pairs, float).T
    count, eye = len(losses), np.eye(len(losses))
    prior = (prior + 1e-3) / (prior + 1e-3).sum()
    # The variables are the weights, then how far each exceeds its prior.
    best = linprog(
        np.r_[-losses, np.zeros(count)],
        A_ub=np.r_[np.c_[eye, -eye], [np.r_[np.zeros(count), np.ones(count)]]],
        b_ub=np.r_[prior, tau],
        A_eq=[np.r_[np.ones(count), np.zeros(count)]],
        b_eq=[1],
    )
    found = call("graph_dro", of_losses(losses.tolist(), list(range(count)), prior), tau=tau)[0]
    assert found.item() == pytest.approx(-best.fun, abs=1e-4)
