"""NHEFS, with the 1971 baseline columns only: the others date from 1982 or give the death away."""

from importlib.metadata import distribution

import pandas as pd

from dro.data.sets.codebook import YES_NO, Codebook, decoded
from dro.data.source import Source
from dro.experiment import Data

_HISTORY = {
    "asthma": "asthma",
    "bronch": "chronic bronchitis",
    "chroniccough": "chronic cough",
    "diabetes": "diabetes",
    "hbp": "high blood pressure",
    "hf": "heart failure",
    "pepticulcer": "peptic ulcer",
    "tb": "tuberculosis",
    "tumor": "cancer",
    "weakheart": "takes heart medication",
}
_SCHOOLING = ("8th grade or less", "Some high school", "High school", "Some college", "College or more")
_DRINKING = ("Almost daily", "2 or 3 times a week", "1 to 4 times a month", "Under 12 times a year", "Never")
_MARRIAGE = ("Married", "Widowed", "Never married", "Divorced", "Separated")
_CODEBOOK: Codebook = {
    "age": ("age", None),
    "sex": ("sex", {0: "Men", 1: "Women"}),
    "race": ("race", {0: "White", 1: "Black or other"}),
    "education": ("education", dict(enumerate(_SCHOOLING, 1))),
    "marital": ("marital status", dict(enumerate(_MARRIAGE, 2))),
    "smokeintensity": ("cigarettes a day", None),
    "smokeyrs": ("years of smoking", None),
    "alcoholfreq": ("drinks alcohol", dict(enumerate(_DRINKING))),
    "exercise": ("exercise", {0: "Much", 1: "Moderate", 2: "Little or none"}),
    "active": ("daily activity", {0: "Very active", 1: "Moderately active", 2: "Inactive"}),
    "wt71": ("weight (kg)", None),
    "ht": ("height (cm)", None),
    "cholesterol": ("cholesterol (mg/dl)", None),
    **{code: (name, YES_NO) for code, name in _HISTORY.items()},
    "death": ("outcome by 1992", {0: "Survived", 1: "Died"}),
}


def load(_: Data) -> Source:
    # Found without importing the package, which would load statsmodels.
    coded = pd.read_stata(str(distribution("causaldata").locate_file("causaldata/nhefs/nhefs.dta")))
    frame = decoded(coded[list(_CODEBOOK)].astype(float), _CODEBOOK)
    return Source(frame, ("outcome by 1992",), "Died", tuple(frame.columns[:-1]))
