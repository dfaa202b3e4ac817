"""Hospital stays of people with diabetes, with what was known at discharge."""

import csv
import io
import zipfile

from dro.data.catalogue import READMISSION
from dro.data.downloads import path_of
from dro.data.reading import read_cells
from dro.data.sets.codebook import Codebook, decoded
from dro.data.source import Source
from dro.experiment import Data, Reading

_OUTCOME, _READMITTED, _NOT_READMITTED = "readmission within 30 days", "Readmitted", "Not readmitted"
_RACES = {"AfricanAmerican": "African American"} | {race: race for race in ("Asian", "Caucasian", "Hispanic", "Other")}
_CODED = {
    "admission_type_id": "admission type",
    "admission_source_id": "admitted from",
    "discharge_disposition_id": "discharged to",
}
_COUNTS = {
    "time_in_hospital": "days in hospital",
    "num_lab_procedures": "laboratory tests",
    "num_procedures": "procedures",
    "num_medications": "medications",
    "number_outpatient": "outpatient visits in the last year",
    "number_emergency": "emergency visits in the last year",
    "number_inpatient": "admissions in the last year",
    "number_diagnoses": "diagnoses recorded",
}
_VERBATIM = {
    "medical_specialty": "admitting specialty",
    "payer_code": "payer",
    "diag_1": "first diagnosis (ICD-9)",
    "diag_2": "second diagnosis (ICD-9)",
    "diag_3": "third diagnosis (ICD-9)",
    "max_glu_serum": "glucose test",
    "A1Cresult": "HbA1c test",
    **{
        drug: drug
        for drug in ("metformin", "glimepiride", "glipizide", "glyburide", "pioglitazone", "rosiglitazone", "insulin")
    },
    "diabetesMed": "on diabetes medication",
}


def load(_: Data) -> Source:
    cells = read_cells(path_of(READMISSION), Reading()).frame
    descriptions = _read_code_descriptions()
    cells["age"] = cells["age"].str.extract("([0-9]+)", expand=False).astype(float) + 5
    codebook: Codebook = {
        "age": ("age", None),
        "gender": ("sex", {"Female": "Women", "Male": "Men"}),
        "race": ("race", _RACES),
        **{code: (name, descriptions[code]) for code, name in _CODED.items()},
        **{code: (name, None) for code, name in _COUNTS.items()},
        **{code: (name, {v: v for v in cells[code].unique() if v != "?"}) for code, name in _VERBATIM.items()},
        "change": ("medication changed", {"Ch": "Yes", "No": "No"}),
        "patient_nbr": ("patient", None),
        "readmitted": (_OUTCOME, {"<30": _READMITTED, ">30": _NOT_READMITTED, "NO": _NOT_READMITTED}),
    }
    frame = decoded(cells, codebook)
    notes = ["Age is the middle of a ten-year band."]
    return Source(frame, (_OUTCOME,), _READMITTED, tuple(frame.columns[:-2]), "patient", notes=notes)


def _read_code_descriptions() -> dict[str, dict[str, str]]:
    """The zip's mapping file holds one block for each coded column, headed by its name."""
    blocks: dict[str, dict[str, str]] = {}
    with zipfile.ZipFile(path_of(READMISSION)) as archive:
        member = {name.rpartition("/")[2].casefold(): name for name in archive.namelist()}["ids_mapping.csv"]
        for code, description in csv.reader(io.StringIO(archive.read(member).decode())):
            if code in _CODED:
                block = blocks[code] = {}
            elif code and description != "NULL":
                block[code] = description.strip()
    return blocks
