"""Made-up patients, drawn from summary figures of the DDXPlus cohort."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.data.source import Source
from dro.experiment import Data

PATIENTS = 20_000


def load(_: Data) -> Source:
    profile = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    edges, diagnoses = np.array(profile["age_bands"]), profile["diagnoses"]
    random = np.random.default_rng(0)
    counts = random.multinomial(PATIENTS, _shares([entry["share"] for entry in diagnoses.values()]))
    parts = []
    for (diagnosis, entry), count in zip(diagnoses.items(), counts, strict=True):
        band = random.choice(len(edges) - 1, count, p=_shares(entry["ages"]))
        symptoms = entry["symptoms"]
        patients = {
            "age": random.integers(edges[band], edges[band + 1]).astype(float),
            "sex": np.where(random.random(count) * 100 < entry["women"], "Women", "Men"),
            "first symptom": random.choice(list(symptoms), count, p=_shares(list(symptoms.values()))),
            "diagnosis": diagnosis,
        }
        parts.append(pd.DataFrame(patients))
    frame = pd.concat(parts).iloc[random.permutation(PATIENTS)].reset_index(drop=True)
    frame = frame.astype(dict.fromkeys(frame.columns[1:], "category"))
    return Source(frame, ("diagnosis",), features=("age", "sex", "first symptom"))


def _shares(figures: list[float]) -> Array:
    return np.divide(figures, sum(figures))
