"""The stacked trainer against the plain one-model loop, on the diagnosis paper's data and recipe.

Our time is the whole run's: sending the rows to the processes, validation, test predictions and storing.
"""

from itertools import product
from statistics import median

import torch
from distributed import LocalCluster
from torch.utils.data import DataLoader, TensorDataset

import dro
from benchmarks import plain
from benchmarks.meters import seconds, warm_worker
from dro.experiment import preset
from dro.runs.problems import material_of
from dro.runs.store import find_run
from dro.runs.views.papers import ALPHAS, diagnosis_experiment
from dro.runs.worker.pools import cores
from dro.training.devices import resolve

PAPER = preset("ddxplus-age").experiment.changed(training={"recipe": "paper", "epochs": 10, "references": False})
REPEATS = 3


def plain_seconds_a_step(problem, objective, device):
    """One epoch, on one thread or on two, whichever is faster."""
    rows = TensorDataset(torch.tensor(problem.train.inputs.dense()), torch.tensor(problem.train.targets).long())
    loader, times = DataLoader(rows, batch_size=32, shuffle=True), []
    params = {} if objective == "erm" else {"alpha": 0.5, "eps": 0.01 * objective.endswith("doro")}
    for threads in (1, 2):
        torch.set_num_threads(threads)
        batches = ((inputs.to(device), labels.to(device)) for inputs, labels in loader)
        times.append(seconds(plain.train, plain.network(problem.sizes).to(device), batches, objective, **params))
    return min(times) / len(loader)


def measure():
    warm_worker()
    device = resolve("auto")[0]
    sweeps = {
        "405 models": {"alpha": ALPHAS},
        "105 models": {"alpha": ALPHAS[3::4]},
        "one model": {"objectives": [], "seeds": 1},
    }
    for name, training in (
        sweeps | ({"2,025 models": {"alpha": ALPHAS, "seeds": 25}} if device != "cpu" else {})
    ).items():
        sweep, pairs = PAPER.changed(training=training), []
        for _ in range(REPEATS):
            summary = dro.run(sweep)
            material = material_of(find_run(summary["run"]))
            problem, settings = material.problem(0, material.fit_encoding(0)), sweep.training.settings
            theirs = {
                each: min(plain_seconds_a_step(problem, each, where) for where in {"cpu", device})
                for each in sweep.training.objectives
            }
            mixed = sum(theirs[setting.objective] for setting in settings) / len(settings)
            pairs.append((1e6 * mixed, 1e6 * summary["train_seconds"] / summary["models"] / summary["steps"]))
        ratios = [loop / ours for loop, ours in pairs]
        loop, ours = map(median, zip(*pairs, strict=True))
        yield (
            f"Paper recipe, {name}, {device}",
            f"{ours:.2f} µs a model-step against {loop:.0f}: {median(ratios):.1f} times ({min(ratios):.1f} to "
            f"{max(ratios):.1f})",
        )
    for name, sweep in (
        ("25 models", preset("ddxplus-age").experiment),
        ("405 models", diagnosis_experiment("default")),
    ):
        sweep = sweep.changed(training={"references": False})
        yield (
            f"Default recipe, {name}, {device}, dro.run",
            f"{median(seconds(dro.run, sweep) for _ in range(REPEATS)):.1f} s",
        )
    yield from on_a_cluster(sweep)
    yield from in_your_own_loop()


def on_a_cluster(sweep):
    with LocalCluster(n_workers=cores(), threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        times = [seconds(dro.run, sweep, scheduler=cluster.scheduler_address) for _ in range(REPEATS)]
    yield "The same on a local Dask cluster", f"{median(times):.1f} s"


def in_your_own_loop():
    """`dro.risk` and its gradient, against the plain loop's risk."""
    for rows, objective in product((32, 1_300_000), ("cvar_doro", "chi2_doro")):
        losses = torch.rand(rows, generator=torch.Generator().manual_seed(0), requires_grad=True)
        ours, theirs = (_risk_milliseconds(risk, losses, objective) for risk in (dro.risk, plain.risk))
        yield f"dro.risk, {objective}, {rows:,} losses", f"{ours:.2f} ms against {theirs:.2f}"


def _risk_milliseconds(risk, losses, objective):
    return 1e3 * median(seconds(lambda: risk(losses, objective, alpha=0.5, eps=0.01).backward()) for _ in range(21))
