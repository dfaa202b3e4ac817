import pytest

from dro.experiment import Training
from dro.training.recipes import recipe_for
from dro.training.stacks import divide
from tests.training.problems import model


def test_the_diagnosis_papers_recipe():
    recipe = recipe_for(Training(recipe="paper"), "diagnosis", rows=3_200, width=50, groups=4)
    assert (recipe.hidden, recipe.batch_size, recipe.steps) == ((64, 32), 32, 5_000)
    assert set(recipe.learning_rates()) == {1e-3}


def test_the_graph_papers_rate_halves_every_hundred_epochs():
    recipe = recipe_for(Training(recipe="paper"), "graph", rows=600, width=2, groups=6)
    assert (recipe.hidden, recipe.batch_size, recipe.steps) == ((512, 512, 512), 60, 3_000)
    assert recipe.learning_rates()[[999, 1_000, 2_999]].tolist() == pytest.approx([3e-5, 1.5e-5, 7.5e-6])


def test_overrides_and_longer_training_for_large_tables():
    recipe = recipe_for(Training(epochs=3, batch_size=10, hidden=(5,)), None, rows=100, width=4, groups=2)
    assert (recipe.hidden, recipe.steps, recipe.checkpoints()[-1]) == ((5,), 30, 30)
    small, large = (recipe_for(Training(), None, rows=rows, width=900, groups=2).steps for rows in (1_000, 1_000_000))
    assert large > 2 * small


@pytest.mark.parametrize(("count", "device", "stacks"), [(1, "cpu", 1), (25, "cpu", 2), (405, "cuda", 1)])
def test_stacks_hold_every_model_once_and_fill_the_cores(count, device, stacks):
    models, recipe = (
        [model("erm", seed) for seed in range(count)],
        recipe_for(Training(), None, rows=9_000, width=50, groups=2),
    )
    divided = divide(models, recipe, 50, 23, device=device, slots=2 if device == "cpu" else 1, folds=1)
    assert len(divided) == stacks and [each for stack in divided for each in stack] == models
