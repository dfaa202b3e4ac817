import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize_scalar

import dro
from benchmarks import plain

WORKED = [0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2.5, 9]
DORO = ["cvar_doro", "chi2_doro"]
losses = st.lists(st.integers(0, 2_000).map(lambda n: n / 100), min_size=1, max_size=40)
alphas = st.floats(0.02, 0.98)
shares = st.just(0.0) | st.floats(0.01, 0.49)


def risk(values, objective, **params):
    return dro.risk(torch.tensor(values, dtype=torch.float64), objective, **params).item()


def row_weights(values, objective, **params):
    tensor = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    return torch.autograd.grad(dro.risk(tensor, objective, **params), tensor)[0].tolist()


def remaining_mass(values, eps):
    """The largest losses give up `eps` between them, one after the other."""
    mass, owed = np.full(len(values), 1 / len(values)), eps
    for row in np.argsort(values)[::-1]:
        taken = min(owed, mass[row])
        mass[row], owed = mass[row] - taken, owed - taken
    return mass / mass.sum()


@pytest.mark.parametrize(
    ("alpha", "eps", "cvar", "chi2"),
    [
        (1, 0, 1.62, 1.62),
        (0.5, 0, 2.94, 4.175308),
        (0.25, 0, 4.9, 9),
        (0.5, 0.2, 0.925, 1.02415),
        (0.5, 0.05, 2.173684, 3.195209),
    ],
)
def test_worked_values(alpha, eps, cvar, chi2):
    assert risk(WORKED, "cvar_doro", alpha=alpha, eps=eps) == pytest.approx(cvar, abs=1e-5)
    assert risk(WORKED, "chi2_doro", alpha=alpha, eps=eps) == pytest.approx(chi2, abs=1e-5)


@given(losses, alphas, shares)
def test_cvar_is_the_linear_programme(values, alpha, eps):
    bounds = [(0, mass / alpha) for mass in remaining_mass(values, eps)]
    best = linprog(-np.array(values), A_eq=np.ones((1, len(values))), b_eq=[1], bounds=bounds)
    assert risk(values, "cvar_doro", alpha=alpha, eps=eps) == pytest.approx(-best.fun, abs=1e-3)


@given(losses, alphas, shares)
def test_chi2_is_the_minimum_of_its_dual(values, alpha, eps):
    mass, radius = remaining_mass(values, eps).round(12), np.sqrt(1 + (1 / alpha - 1) ** 2)

    def dual(eta):
        return radius * np.sqrt(mass @ np.maximum(np.array(values) - eta, 0) ** 2) + eta

    best = minimize_scalar(dual, bounds=(-2_000, max(values)), options={"xatol": 1e-10})
    assert risk(values, "chi2_doro", alpha=alpha, eps=eps) == pytest.approx(best.fun, abs=1e-3)


@pytest.mark.parametrize("objective", DORO)
@given(values=losses, alpha=alphas, eps=shares)
def test_properties(objective, values, alpha, eps):
    found = risk(values, objective, alpha=alpha, eps=eps)
    weights = np.array(row_weights(values, objective, alpha=alpha, eps=eps))
    assert (weights >= 0).all() and weights.sum() == pytest.approx(1)
    assert weights @ values == pytest.approx(found)
    assert risk([3 * value + 2 for value in values[::-1]], objective, alpha=alpha, eps=eps) == pytest.approx(
        3 * found + 2
    )
    assert risk(values, objective, alpha=alpha / 2, eps=eps) >= found - 1e-9
    assert risk(values, objective, alpha=alpha, eps=eps / 2) >= found - 1e-9


@pytest.mark.parametrize("objective", DORO)
@pytest.mark.parametrize(("alpha", "eps"), [(0.3, 0.0), (0.55, 0.13), (1.0, 0.1)])
def test_gradient_is_the_finite_difference(objective, alpha, eps):
    values = torch.rand(17, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    assert torch.autograd.gradcheck(lambda each: dro.risk(each, objective, alpha=alpha, eps=eps), values)


@pytest.mark.parametrize("objective", ["cvar", "chi2"])
def test_alpha_one_is_erm(objective):
    assert row_weights(WORKED, objective, alpha=1) == pytest.approx(row_weights(WORKED, "erm"))


@pytest.mark.parametrize("objective", DORO)
def test_whole_counts_give_the_papers_formula(objective):
    papers = plain.risk(torch.tensor(WORKED, dtype=torch.float64), objective, alpha=0.5, eps=0.2).item()
    assert risk(WORKED, objective, alpha=0.5, eps=0.2) == pytest.approx(papers)


@pytest.mark.parametrize("objective", DORO)
@pytest.mark.parametrize(("values", "alpha"), [(WORKED[:5], 0.1), (WORKED, 0.05), ([0.7] * 8, 0.5), ([0.0], 1e-9)])
def test_tiny_tails_and_equal_losses_still_train(objective, values, alpha):
    tensor = torch.tensor(values, requires_grad=True)
    found = dro.risk(tensor, objective, alpha=alpha, eps=0.01)
    found.backward()
    assert found.isfinite() and tensor.grad.sum().item() == pytest.approx(1)


def test_close_losses_survive_float32():
    values = 1_000 + torch.arange(32) / 128
    exact = torch.tensor(row_weights(values.tolist(), "chi2", alpha=0.4))
    (found,) = torch.autograd.grad(dro.risk(values.requires_grad_(), "chi2", alpha=0.4), values)
    torch.testing.assert_close(found, exact, atol=1e-5, rtol=0)


@pytest.mark.parametrize("objective", DORO)
def test_a_dropped_outlier_leaves_no_trace(objective):
    assert dro.risk(torch.tensor([1e9] * 3 + [1.0] * 27), objective, alpha=0.5, eps=0.1).item() == pytest.approx(1)


@pytest.mark.parametrize(
    ("objective", "params", "named"),
    [
        ("cvar", {"alpha": 0}, "alpha"),
        ("cvar_doro", {"eps": 0.5}, "eps"),
        ("cvar", {"eps": 0.1}, "eps"),
        ("cvra", {}, "cvra"),
        ("rex", {}, "groups"),
    ],
)
def test_mistakes_are_named(objective, params, named):
    with pytest.raises(dro.UserError, match=named):
        risk(WORKED, objective, **params)
