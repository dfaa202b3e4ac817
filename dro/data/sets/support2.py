"""SUPPORT2, with what was known on the third study day. The other columns are later events, costs or predictions."""

from dro.data.catalogue import SUPPORT2
from dro.data.downloads import path_of
from dro.data.reading import read_cells
from dro.data.sets.codebook import Codebook, decoded
from dro.data.source import Source
from dro.experiment import Data, Reading

_YES_NO = {"0": "No", "1": "Yes"}
_DIAGNOSES = {
    "ARF/MOSF w/Sepsis": "Organ failure with sepsis",
    "MOSF w/Malig": "Organ failure with cancer",
    "CHF": "Heart failure",
    "Colon Cancer": "Colon cancer",
    "Lung Cancer": "Lung cancer",
    **{name: name for name in ("COPD", "Cirrhosis", "Coma")},
}
_CLASSES = {
    "ARF/MOSF": "Acute organ failure",
    "COPD/CHF/Cirrhosis": "Chronic disease",
    "Cancer": "Cancer",
    "Coma": "Coma",
}
_INCOMES = {"under $11k": "under $11k", "$11-$25k": "$11k to $25k", "$25-$50k": "$25k to $50k", ">$50k": "over $50k"}
_NUMBERS = {
    "num.co": "comorbidities",
    "edu": "years of education",
    "scoma": "coma score",
    "hday": "hospital day at entry",
    "meanbp": "mean arterial pressure (mmHg)",
    "wblc": "white cells (thousands)",
    "hrt": "heart rate",
    "resp": "respiratory rate",
    "temp": "temperature (°C)",
    "pafi": "PaO2/FiO2",
    "alb": "albumin",
    "bili": "bilirubin",
    "crea": "creatinine",
    "sod": "sodium",
    "ph": "arterial pH",
    "glucose": "glucose",
    "bun": "urea nitrogen",
    "urine": "urine output",
    "adlp": "dependence in daily living, by the patient",
    "adls": "dependence in daily living, by a surrogate",
}
_CODEBOOK: Codebook = {
    "age": ("age", None),
    "sex": ("sex", {"female": "Women", "male": "Men"}),
    "dzgroup": ("diagnosis", _DIAGNOSES),
    "race": ("race", {race: race.capitalize() for race in ("asian", "black", "hispanic", "other", "white")}),
    "income": ("income", _INCOMES),
    "diabetes": ("diabetes", _YES_NO),
    "dementia": ("dementia", _YES_NO),
    "ca": ("cancer", {"no": "No", "yes": "Yes", "metastatic": "Metastatic"}),
    **{code: (name, None) for code, name in _NUMBERS.items()},
    "dzclass": ("kind of illness", _CLASSES),
    "hospdead": ("outcome in hospital", {"0": "Survived", "1": "Died"}),
}


def load(_: Data) -> Source:
    cells = read_cells(path_of(SUPPORT2), Reading()).frame.apply(lambda column: column.str.strip())
    frame = decoded(cells.mask(cells == ""), _CODEBOOK)
    left_out = {"kind of illness": "follows from the diagnosis, kept for grouping"}
    return Source(frame, ("outcome in hospital",), "Died", tuple(frame.columns[:-2]), left_out=left_out)
