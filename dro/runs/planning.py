"""Deciding how a run is trained, and estimating how long that takes."""

from dataclasses import asdict

import numpy as np
from pydantic import TypeAdapter

from dro.data.encoding import Encoding
from dro.groups.splits import Role
from dro.groups.study import Study
from dro.runs.problems import Material
from dro.runs.records import Plan, PlannedStack
from dro.runs.worker.pools import cores
from dro.training.problem import Model, Problem
from dro.training.recipes import CHECKPOINTS, recipe_for
from dro.training.references import fitted_rows
from dro.training.stacks import core_seconds, divide

_ENCODING = TypeAdapter(Encoding)


def encodings_of(plan: Plan) -> list[Encoding]:
    return [_ENCODING.validate_python(keys) for keys in plan.encodings]


def make_plan(
    material: Material, encoders: list[Encoding], problems: list[Problem], device: tuple[str, str], slots: int
) -> Plan:
    """Stacks are ordered so that whole settings finish early, ERM first, and a sweep's plots can fill in."""
    training = material.training
    models = [Model(setting, seed) for setting in training.settings for seed in range(training.seeds)]
    stacks = []
    for fold, problem in enumerate(problems):
        width, folds = problem.sizes[0], len(problems)
        divided = divide(models, problem.recipe, width, problem.outputs, device=device[0], slots=slots, folds=folds)
        for turn, stack in enumerate(divided):
            settings, seeds = zip(*((model.setting, model.seed) for model in stack), strict=True)
            stacks.append((turn / len(divided), PlannedStack(fold=fold, settings=settings, seeds=seeds)))
    fallback_notes = [f"Trained on the {device[1]}."] if ", because" in device[1] else []
    return Plan(
        device=device[0],
        device_name=device[1],
        steps=tuple(problem.recipe.steps for problem in problems),
        encodings=tuple(asdict(encoder) for encoder in encoders),
        notes=(*fallback_notes, *_notes(material, encoders, problems[0])),
        stacks=tuple(stack for _, stack in sorted(stacks, key=lambda pair: pair[0])),
    )


def estimate(study: Study) -> tuple[int, float]:
    """How many models an experiment trains, and roughly how many seconds that takes on this machine's CPU."""
    training, table = study.experiment.training, study.table
    models, seconds = len(training.settings) * training.seeds, 0.0
    width, outputs = study.width, len(table.classes) or len(table.targets)
    for roles, (groups, _) in zip(study.roles, study.sides, strict=True):
        _, train, validation, test = np.bincount(roles, minlength=len(Role)).tolist()
        recipe = recipe_for(training, table.source.paper_recipe, rows=train, width=width, groups=len(groups))
        seconds += core_seconds(recipe, width, outputs, models=models, scored_rows=CHECKPOINTS * validation + test)
    total = models * len(study.roles)
    return total, 0.5 + seconds / min(cores(), total)


def _notes(material: Material, encoders: list[Encoding], problem: Problem) -> tuple[str, ...]:
    outside = unseen = 0
    for fold, encoder in enumerate(encoders):
        tested = material.inputs_frame(material.rows(fold, Role.TEST))
        outside += int(encoder.outside(tested).any(axis=1).sum())
        unseen += int(encoder.unseen(tested).any(axis=1).sum())
    held = ", which is held to that range" if encoders[0].clipped and material.classes else ""
    notes = [
        f"Test rows with a number outside the range seen in training{held}: {outside:,}." * bool(outside),
        f"Test rows with a category that training never saw, which is ignored: {unseen:,}." * bool(unseen),
    ]
    if material.training.references and (fitted := len(fitted_rows(problem))) < len(problem.train.inputs):
        notes.append(f"To save time, the reference models learn from only {fitted:,} of the training rows.")
    return tuple(filter(None, notes))
