"""What follows a run's results without delaying them: calibrated probabilities, then reference models."""

import numpy as np

from dro.data.inputs import Array, sample
from dro.evaluation.calibration import calibrated, fit_calibration
from dro.groups.splits import Role
from dro.runs.arrays import write_tensors
from dro.runs.progress import CancelledError
from dro.runs.records import PROBABILITIES, REFERENCES
from dro.runs.views.results import Results
from dro.runs.worker import tasks
from dro.runs.worker.crew import Crew
from dro.runs.worker.pools import submit_with_retry
from dro.training.layers import log_probabilities
from dro.training.problem import Problem

CALIBRATION_CELLS = 300_000


def add(results: Results, problems: list[Problem], crew: Crew) -> None:
    folder, material = results.run.folder, results.material
    if material.classes and not (folder / PROBABILITIES).exists():
        arrays: dict[str, Array] = {}
        for objective in results.choices:
            found = compute_probabilities(results, objective, problems)
            arrays |= {f"{objective}.{name}": array for name, array in found.items()}
        write_tensors(folder / PROBABILITIES, arrays)
    if material.training.references and not (folder / REFERENCES).exists():
        folds = [
            submit_with_retry(crew.background, tasks.fit_references, problem, folder).result() for problem in problems
        ]
        references = {
            name: np.concatenate(
                [material.decoded(fold[name], results.encodings[n], n, Role.TEST) for n, fold in enumerate(folds)], 1
            )
            for name in folds[0]
            if all(name in fold for fold in folds)
        }
        write_tensors(folder / REFERENCES, references)


def compute_probabilities(results: Results, objective: str, problems: list[Problem]) -> dict[str, Array]:
    """For the mean of the chosen setting's models: the likeliest classes, and the calibrated probabilities."""
    material, found = results.material, dict[str, Array]()
    parts: dict[str, list[Array]] = {"ranking": [], "calibrated": []}
    for fold, problem in enumerate(problems):
        if not results.run.folder.exists():
            raise CancelledError
        weights = results.weights(objective, fold)
        some = sample(len(problem.validation.inputs), CALIBRATION_CELLS // len(material.classes))
        validation, test = (
            log_probabilities(weights, rows) for rows in (problem.validation.inputs[some], problem.test)
        )
        context = results.context(material.inputs_frame(material.rows(fold, Role.VALIDATION)[some]), fold)
        found[f"calibration_{fold}"] = fitted = fit_calibration(validation, context, problem.validation.targets[some])
        context = results.context(material.inputs_frame(material.rows(fold, Role.TEST)), fold)
        parts["ranking"].append(np.argsort(-test, axis=1)[:, :3].astype(np.uint8))
        parts["calibrated"].append(
            calibrated(test, context, fitted).astype(np.float32 if test.shape[1] == 2 else np.float16)
        )
    return found | {name: np.concatenate(arrays) for name, arrays in parts.items()}
