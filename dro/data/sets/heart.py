"""The UCI heart disease data of four hospitals."""

import pandas as pd

from dro.data.catalogue import HEART
from dro.data.downloads import path_of
from dro.data.reading import read_cells
from dro.data.sets.codebook import YES_NO, Codebook, decoded
from dro.data.source import Source
from dro.experiment import Data, Reading

_HOSPITALS = {"cleveland": "Cleveland", "hungarian": "Budapest", "switzerland": "Zurich", "va": "Long Beach"}
_CODEBOOK: Codebook = {
    "age": ("age", None),
    "sex": ("sex", {0: "Women", 1: "Men"}),
    "cp": ("chest pain", {1: "Typical angina", 2: "Atypical angina", 3: "Not angina", 4: "No symptoms"}),
    "trestbps": ("resting pressure (mmHg)", None),
    "chol": ("cholesterol (mg/dl)", None),
    "fbs": ("high fasting sugar", YES_NO),
    "restecg": ("resting ECG", {0: "Normal", 1: "ST-T abnormality", 2: "Left ventricular hypertrophy"}),
    "thalach": ("highest heart rate", None),
    "exang": ("angina on exercise", YES_NO),
    "oldpeak": ("ST depression on exercise", None),
    "slope": ("ST slope", {1: "Up", 2: "Flat", 3: "Down"}),
    "ca": ("vessels on fluoroscopy", None),
    "thal": ("thallium scan", {3: "Normal", 6: "Fixed defect", 7: "Reversible defect"}),
    "num": ("diagnosis", {0: "No heart disease"} | dict.fromkeys(range(1, 5), "Heart disease")),
    "hospital": ("hospital", _HOSPITALS),
}


def load(_: Data) -> Source:
    parts = []
    for hospital in _HOSPITALS:
        reading = Reading(member=f"processed.{hospital}.data", separator=",", header_row=0)
        cells = read_cells(path_of(HEART), reading).frame.set_axis(list(_CODEBOOK)[:-1], axis=1)
        parts.append(cells.mask(cells == "?").astype(float).assign(hospital=hospital))
    coded = pd.concat(parts)
    coded[["chol", "trestbps"]] = coded[["chol", "trestbps"]].replace(0, float("nan"))
    frame = decoded(coded, _CODEBOOK)
    left_out = {"hospital": "a place, kept for grouping"}
    return Source(frame, ("diagnosis",), "Heart disease", tuple(frame.columns[:-2]), left_out=left_out)
