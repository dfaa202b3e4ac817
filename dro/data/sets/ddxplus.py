"""DDXPlus: the diagnosis paper's cohort and the official release, in English or French, shown in English."""

import json
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

from dro.data.catalogue import COHORT, DATASETS, DDXPLUS_CREDIT, DICTIONARIES, RELEASE, Download
from dro.data.columns import ColumnParser
from dro.data.downloads import path_of
from dro.data.kinds import kind_of, relabelled
from dro.data.leaks import LEAK_REASON
from dro.data.lists import Lists
from dro.data.reading import read_cells
from dro.data.source import Source
from dro.experiment import Data, Reading

_NAMES = {
    "AGE": "age",
    "SEX": "sex",
    "INITIAL_EVIDENCE": "first symptom",
    "EVIDENCES": "symptoms",
    "PATHOLOGY": "diagnosis",
}
_THREE = ("AGE", "SEX", "INITIAL_EVIDENCE")


def load_cohort(_: Data) -> Source:
    frame = _read(COHORT, [*_THREE, "PATHOLOGY"]).rename(columns=_NAMES)
    return Source(frame, ("diagnosis",), features=tuple(_NAMES[name] for name in _THREE))


def load_release(_: Data) -> Source:
    return _release(Source(_read(RELEASE, list(_NAMES)).rename(columns=_NAMES)), _NAMES)


def recognised(source: Source) -> Source:
    """A user's file in the release's format gets its outcome, inputs and credit. It keeps its column names."""
    if not set(_NAMES) <= set(source.frame.columns):
        return source
    note = "Recognised as DDXPlus."
    if not all(file.present for file in DICTIONARIES):
        note += " Download the DDXPlus cohort to see its codes as English words."
    dataset = DATASETS["ddxplus-full"]
    source = replace(
        source,
        frame=in_english(source.frame),
        notes=[*source.notes, note],
        left_out={name: LEAK_REASON for name in source.frame if name == "DIFFERENTIAL_DIAGNOSIS"},
        nature=dataset.nature,
        credit=dataset.credit,
        paper_recipe=dataset.paper_recipe,
    )
    return _release(source, {name: name for name in _NAMES})


def in_english(frame: pd.DataFrame) -> pd.DataFrame:
    """Whichever of the release's columns the frame has, with words for codes."""
    labels, frame = _load_english_labels(), frame.copy(deep=False)
    for name in frame.columns:
        if (words := labels.get(release_name(name))) is None:
            continue
        if kind_of(frame[name]) == "list":
            frame[name] = Lists.of(frame[name]).relabelled(words).column()
        elif kind_of(frame[name]) == "category":
            frame[name] = relabelled(frame[name], words)
    return frame


def build_value_aliases(frame: pd.DataFrame, credit: str, data: Data) -> dict[str, dict[str, str]]:
    """Return, by the file's column name, the release's codes for the English labels that `frame` holds.

    A table that was read without the dictionaries holds the codes themselves, and so gets no aliases for them.
    """
    if not is_source_of(credit):
        return {}
    english_labels, aliases = _load_english_labels(), {}
    for column_name, column in frame.items():
        file_name = data.get_file_name(str(column_name))
        if kind_of(column) in ("list", "category") and (labels := english_labels.get(release_name(file_name))):
            known = set(Lists.of(column).items if kind_of(column) == "list" else column.cat.categories)
            known |= set(data.value_labels.get(file_name, ()))
            aliases[file_name] = {code: label for code, label in labels.items() if label in known and code not in known}
    return aliases


def release_name(name: str) -> str:
    """What the release calls one of our columns."""
    return next((theirs for theirs, ours in _NAMES.items() if ours == name), name)


def is_source_of(credit: str) -> bool:
    return DDXPLUS_CREDIT in credit


@cache
def diagnosis_facts() -> dict[str, tuple[str, int]]:
    """Each diagnosis's ICD-10 code and severity, from 1 (gravest) to 5."""
    facts = tomllib.loads(Path(__file__).with_name("diagnoses.toml").read_text(encoding="utf-8"))
    return {name: (code, severity) for name, (code, severity) in facts.items()}


def _release(source: Source, names: dict[str, str]) -> Source:
    three = tuple(names[name] for name in _THREE)
    everything = (*three, names["EVIDENCES"])
    input_sets = {"All symptoms": everything, "The paper's three inputs": three}
    return replace(source, target=(names["PATHOLOGY"],), features=everything, input_sets=input_sets)


def _read(files: tuple[Download, ...], columns: list[str]) -> pd.DataFrame:
    cells = pd.concat([read_cells(path_of(file), Reading()).frame[columns] for file in files], ignore_index=True)
    types = {name: "number" if name == "AGE" else "category" for name in columns if name != "EVIDENCES"}
    return in_english(ColumnParser(cells, Data.model_validate({"source": "ddxplus", "types": types})).parse())


def _load_english_labels() -> dict[str, dict[str, str]]:
    """By the release's column name."""
    diagnoses, symptoms = _dictionaries() if all(file.present for file in DICTIONARIES) else ({}, {})
    return {
        "SEX": {"F": "Women", "M": "Men"},
        "PATHOLOGY": diagnoses,
        "INITIAL_EVIDENCE": symptoms,
        "EVIDENCES": symptoms,
    }


def _dictionaries() -> tuple[dict[str, str], dict[str, str]]:
    conditions, english, french = (json.loads(path_of(file).read_bytes()) for file in DICTIONARIES)
    diagnoses = {
        entry[key]: entry["cond-name-eng"].replace("Larygospasm", "Laryngospasm")
        for entry in conditions.values()
        for key in ("cond-name-fr", "cond-name-eng")
    }
    symptoms = {}
    for ours, theirs in zip(english.values(), french.values(), strict=True):
        for entry in (ours, theirs):
            symptoms[entry["name"]] = ours["question_en"]
            for value in entry["possible-values"]:
                meaning = entry["value_meaning"].get(str(value), {}).get("en", value)
                symptoms[f"{entry['name']}_@_{value}"] = f"{ours['question_en']} {meaning}"
    return diagnoses, symptoms
