"""Why the partial graph misses the published 66.44 on DG-15. A diagnosis that reads test scores and chooses nothing."""

from dataclasses import replace

import numpy as np

from benchmarks.papers import finished
from dro.groups.study import study_of
from dro.objectives.catalogue import Setting
from dro.runs.views.papers import graph_experiment
from dro.training.devices import resolve
from dro.training.loop import train
from dro.training.problem import Model


def measure():
    partial = graph_experiment("DG-15", "partial", "paper")
    results, study = finished(partial), study_of(partial)
    groups, material = list(study.sides[0][0]), results.material
    problem = material.problem(0, results.encodings[0])

    def accuracy(prior, tau=0.05):
        models = [Model(Setting("graph_dro", (tau,)), seed) for seed in range(5)]
        answers = train(replace(problem, prior=prior), models, resolve("auto")[0])["test"] >= 0.5
        return f"{100 * (answers == results.truth).mean():.2f}"

    yield "Training groups", groups
    yield "Links among them", [edge for edge in study.graph.edges if set(edge) <= set(groups)]
    for scope in ("full", "partial"):
        for name in ("betweenness", "degree", "closeness"):
            prior = study_of(partial.changed(groups={"scope": scope, "prior": name})).prior(0).weights[groups]
            yield f"{name}, {scope} graph, prior {prior.round(2)}", accuracy(prior)
    for tau in (0.0, 0.3, 1.0):
        yield f"betweenness, partial graph, tau {tau}", accuracy(problem.prior, tau)
    for group, prior in zip(groups, np.eye(len(groups)), strict=True):
        yield f"All weight on group {group}", accuracy(prior, 0.0)
