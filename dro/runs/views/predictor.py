"""A stored objective's models, put to work on new rows."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from dro.data.encoding import HIDDEN_VALUE, MIN_PATIENT_COUNT, count_patients
from dro.data.inputs import Array
from dro.evaluation.calibration import calibrated
from dro.evaluation.clinical import Answers
from dro.evaluation.scores import DEFAULT_THRESHOLD, decisions
from dro.runs.arrays import read_tensors, tensor_bytes
from dro.runs.records import FORMAT, PROBABILITIES
from dro.runs.views.results import Results
from dro.training.layers import log_probabilities, mean_outputs


@dataclass(frozen=True)
class Predictor:
    """The mean over seeds and folds of the setting that validation chose."""

    results: Results
    objective: str

    @cached_property
    def weights(self) -> list[dict[str, Array]]:
        """In float64, so that a row's prediction does not depend on the batch that it comes in."""
        by_fold = (self.results.weights(self.objective, fold) for fold in self.results.folds)
        return [{name: array.astype(float) for name, array in weights.items()} for weights in by_fold]

    @staticmethod
    def decide(scores: Array) -> Array:
        """Return class indices from the model's own outputs `[row_count, class_count]`."""
        return decisions(scores[:, 1]) if scores.shape[1] == 2 else np.asarray(scores.argmax(1))

    def classify(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        """`[rows, classes]` twice: the model's own output, which decides, and the calibrated probabilities."""
        own, shown = [], []
        for fold, encoder in enumerate(self.results.encodings):
            logs = log_probabilities(self.weights[fold], encoder.inputs(frame))
            own.append(np.exp(logs))
            shown.append(calibrated(logs, self.results.context(frame, fold), self._stored(f"calibration_{fold}")))
        return np.mean(own, 0), np.mean(shown, 0)

    def regress(self, frame: pd.DataFrame) -> Array:
        """`[rows, outputs]`"""
        folds = []
        for weights, encoder in zip(self.weights, self.results.encodings, strict=True):
            shift, scale = encoder.outcome_scale(frame)
            folds.append(mean_outputs(weights, encoder.inputs(frame)) * scale + shift)
        mean: Array = np.mean(folds, 0)
        return mean

    @cached_property
    def answers(self) -> Answers:
        """For the held-out rows, each from the models that never saw it."""
        method, probabilities = self.results.chosen[self.objective], self._stored("calibrated")
        class_indices = 1 if probabilities.shape[1] == 2 else method.decisions[0]
        claimed = probabilities[np.arange(len(probabilities)), class_indices].astype(float)
        return Answers(self.results.truth, method, self._stored("ranking"), claimed, self.results.patients)

    def export(self) -> bytes:
        """One safetensors file with the weights, the encoding and the calibration; see docs/storage.md."""
        results, material, arrays = self.results, self.results.material, dict[str, Array]()
        for fold in results.folds:
            arrays |= {f"fold_{fold}.{name}": array for name, array in results.weights(self.objective, fold).items()}
            if material.classes:
                arrays[f"fold_{fold}.calibration"] = self._stored(f"calibration_{fold}")
        encodings = (encoding.redact(material.fit_encoding(fold)) for fold, encoding in enumerate(results.encodings))
        metadata = {
            "format": FORMAT,
            "objective": self.objective,
            "settings": [setting.params for setting in results.choices[self.objective]],
            "targets": material.targets,
            "classes": self._redact_classes(),
            "threshold": DEFAULT_THRESHOLD if len(material.classes) == 2 else None,
            "encodings": [asdict(encoding) for encoding in encodings],
        }
        return tensor_bytes(arrays, {"dro": json.dumps(metadata)})

    def _redact_classes(self) -> list[str]:
        material = self.results.material
        if not material.classes:
            return []
        counts = count_patients(material.truth, material.patients, len(material.classes))
        return np.where(counts >= MIN_PATIENT_COUNT, material.classes, HIDDEN_VALUE).tolist()  # type: ignore[no-any-return]

    def _stored(self, name: str) -> Array:
        return _probabilities(self.results)[f"{self.objective}.{name}"]


@lru_cache(8)
def predictor_of(results: Results, objective: str) -> Predictor:
    return Predictor(results, objective)


@lru_cache(2)
def _probabilities(results: Results) -> dict[str, Array]:
    return read_tensors(results.run.folder / PROBABILITIES)
