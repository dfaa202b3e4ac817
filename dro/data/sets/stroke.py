"""The International Stroke Trial, with what was known at randomisation: later columns give the outcome away."""

from dro.data.catalogue import STROKE
from dro.data.downloads import path_of
from dro.data.reading import read_cells
from dro.data.sets.codebook import Codebook, decoded
from dro.data.source import Source
from dro.experiment import Data, Reading

_ANSWER = {"Y": "Yes", "N": "No", "C": "Cannot assess"}
_QUESTIONS = {
    "RSLEEP": "noticed on waking",
    "RATRIAL": "atrial fibrillation",
    "RCT": "had a CT scan",
    "RVISINF": "infarct visible on CT",
    "RHEP24": "heparin in the last day",
    "RASP3": "aspirin in the last 3 days",
    "RDEF1": "face deficit",
    "RDEF2": "arm or hand deficit",
    "RDEF3": "leg or foot deficit",
    "RDEF4": "dysphasia",
    "RDEF5": "hemianopia",
    "RDEF6": "visuospatial disorder",
    "RDEF7": "brainstem or cerebellar signs",
    "RDEF8": "other deficit",
}
_TYPES = {"TACS": "Total anterior", "PACS": "Partial anterior", "POCS": "Posterior", "LACS": "Lacunar", "OTH": "Other"}
_COUNTRIES = {
    "ARGE": "Argentina",
    "AUSL": "Australia",
    "AUST": "Austria",
    "BELG": "Belgium",
    "BRAS": "Brazil",
    "CANA": "Canada",
    "CHIL": "Chile",
    "CZEC": "Czech Republic",
    "DENM": "Denmark",
    "EIRE": "Ireland",
    "FINL": "Finland",
    "FRAN": "France",
    "GREE": "Greece",
    "HONG": "Hong Kong",
    "HUNG": "Hungary",
    "INDI": "India",
    "ISRA": "Israel",
    "ITAL": "Italy",
    "JAPA": "Japan",
    "NETH": "Netherlands",
    "NEW": "New Zealand",
    "NORW": "Norway",
    "POLA": "Poland",
    "PORT": "Portugal",
    "ROMA": "Romania",
    "SING": "Singapore",
    "SLOK": "Slovakia",
    "SLOV": "Slovenia",
    "SOUT": "South Africa",
    "SPAI": "Spain",
    "SRI": "Sri Lanka",
    "SWED": "Sweden",
    "SWIT": "Switzerland",
    "TURK": "Turkey",
}
_POOR, _GOOD = "Dead or dependent", "Independent"
_CODEBOOK: Codebook = {
    "AGE": ("age", None),
    "SEX": ("sex", {"F": "Women", "M": "Men"}),
    "RDELAY": ("hours since the stroke", None),
    "RSBP": ("systolic pressure (mmHg)", None),
    "RCONSC": ("consciousness", {"F": "Fully alert", "D": "Drowsy", "U": "Unconscious"}),
    "STYPE": ("stroke type", _TYPES),
    **{code: (name, _ANSWER) for code, name in _QUESTIONS.items()},
    "OCCODE": ("outcome at six months", {"1": _POOR, "2": _POOR, "3": _GOOD, "4": _GOOD}),
}


def load(_: Data) -> Source:
    coded = read_cells(path_of(STROKE), Reading()).frame
    frame = decoded(coded, _CODEBOOK)
    features = tuple(frame.columns[:-1])
    frame["country"] = coded["COUNTRY"].str.strip().replace(_COUNTRIES).astype("category")
    frame["hospital"] = ("Hospital " + coded["HOSPNUM"]).astype("category")
    left_out = dict.fromkeys(("country", "hospital"), "a place, kept for grouping")
    return Source(frame, ("outcome at six months",), _POOR, features, left_out=left_out)
