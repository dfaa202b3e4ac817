"""Every guess about a table that could change a result, with its evidence and the edit that reverses it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from dro.data import loading
from dro.data.findings import Finding
from dro.data.kinds import kind_of
from dro.data.leaks import LEAK_REASON
from dro.data.measurements import CLOCK_UNIT
from dro.data.merges import find_synonyms
from dro.data.outcomes import find_evident_positive
from dro.data.source import Source
from dro.data.table import PATIENT_EXCLUSION, Table
from dro.experiment import Data
from dro.invalidation import USER_EXCLUSION, Keys

ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1254", "mac-roman", "shift_jis", "gb18030", "cp949")
_SKIPPED_ROLES = {"units": "units", "total": "a total", "notes": "notes below the table"}


@dataclass(frozen=True)
class Guess:
    kind: str
    subject: str
    """The column, or whatever else tells it from other guesses of its kind."""
    evidence: str
    options: dict[str, Keys]
    """By its label, the keys of `[data]` that each choice sets."""
    selected: str
    is_question: bool = False
    """Whether nothing in the table supports the selected option."""

    def describe(self) -> str:
        return f"{self.evidence} Choice: {self.selected}."


def list_guesses(data: Data, source: Source, table: Table | None) -> list[Guess]:
    """Return the guesses with the largest effect first. Without an outcome there is no `table`, and so fewer."""
    file_guesses = [*(describe_finding(finding, data) for finding in source.findings), *_suggest_merges(data)]
    if table is None:
        return file_guesses
    exclusions = sorted(_list_exclusions(data, table), key=lambda guess: LEAK_REASON not in guess.evidence)
    return [*_list_positive(table), *_list_patient(table), *_list_copies(table), *file_guesses, *exclusions]


def list_notes(data: Data, source: Source, table: Table | None) -> list[str]:
    """Return the table's notes, and its guesses other than those that `inputs` already gives."""
    guesses = list_guesses(data, source, table)
    has_positive = bool(data.positive or data.positive_codes)
    listed = (g for g in guesses if g.kind not in ("excluded", "positive") or (g.is_question and not has_positive))
    return [*(table or source).notes, *(guess.describe() for guess in listed)]


def choose_inputs(data: Data, table: Table, name: str, *, is_input: bool) -> Keys:
    """Return the keys of `[data]` that make the column `name` an input, or exclude it."""
    if data.features is not None:
        chosen = {*data.features, name} if is_input else set(data.features) - {name}
        return {"features": [each for each in table.frame.columns if each in chosen]}
    include = [each for each in data.include if each != name]
    exclude = {each: reason for each, reason in data.exclude.items() if (each, reason) != (name, USER_EXCLUSION)}
    if not is_input:
        return {"include": include, "exclude": {name: table.left_out.get(name, USER_EXCLUSION)} | exclude}
    is_default = data.exclude.get(name) == USER_EXCLUSION == table.left_out.get(name) and name in table.candidates
    return {"include": include if is_default else [*include, name], "exclude": exclude}


def _build_toggle(kind: str, subject: str, evidence: str, options: dict[str, Keys], is_first: bool) -> Guess:
    return Guess(kind, subject, evidence, options, list(options)[0 if is_first else 1])


def _quote_values(values: Iterable[str]) -> str:
    return ", ".join(f"{value!r:.40}" for value in list(values)[:4])


def _list_positive(table: Table) -> Iterator[Guess]:
    target, classes = table.targets[0], list(table.classes)
    if (
        len(classes) != 2
        or table.source.positive
        or (table.source.frame[target].nunique() != 2 and "Anything else" in classes)
    ):
        return
    is_question = find_evident_positive(classes) is None
    evidence = f"{classes[1]!r} is the positive class of {target!r}: sensitivity is the share of it that is found."
    if is_question:
        evidence = f"Which value of {target!r} is the event (`positive`)? {_quote_values(classes)} do not say."
    yield Guess(
        "positive", target, evidence, {label: {"positive": [label]} for label in classes}, classes[1], is_question
    )


def _list_patient(table: Table) -> Iterator[Guess]:
    if (guessed := table.guessed_patient) and table.patient in (None, guessed.name):
        column = table.frame[guessed.name]
        evidence = f"{guessed.name!r} looks like a patient id: {column.nunique():,} values in {column.count():,} rows"
        evidence += (
            f", with {_quote_values(guessed.constant_columns)} constant in each." if guessed.constant_columns else "."
        )
        options = {"Keep each patient on one side": {"patient": guessed.name}, "It is no patient id": {"patient": ""}}
        yield _build_toggle("patient", guessed.name, evidence, options, table.patient is not None)


def _list_copies(table: Table) -> Iterator[Guess]:
    if table.copies is not None:
        evidence = (
            f"Rows that copy another row's inputs, beyond chance: {len(table.copies) - table.copies.max() - 1:,}."
        )
        options = {
            "Keep copies on one side": {"join_copies": True},
            "They are separate patients": {"join_copies": False},
        }
        yield _build_toggle("copies", "", evidence, options, table.joins_copies)


def _list_exclusions(data: Data, table: Table) -> Iterator[Guess]:
    for name, reason in table.left_out.items():
        is_guess = reason not in (USER_EXCLUSION, PATIENT_EXCLUSION) and name not in table.source.left_out
        if is_guess and name not in table.targets:
            as_input = choose_inputs(data, table, name, is_input=True)
            if kind_of(table.frame[name]) == "text":
                as_input["types"] = data.types | {data.get_file_name(name): "category"}
            options = {"Exclude": choose_inputs(data, table, name, is_input=False), "Use as an input": as_input}
            yield _build_toggle("excluded", name, f"{name!r}: {reason}.", options, name not in table.features)


def _suggest_merges(data: Data) -> Iterator[Guess]:
    """Only for a user's file, and never applied unasked."""
    if loading.is_built_in(data):
        return
    for name, column in loading.load_unlabelled(data).frame.select_dtypes("category").items():
        if synonyms := find_synonyms(list(column.cat.categories)):
            labels = data.value_labels.get(name, {})
            merged = labels | {short: labels.get(full, full) for short, full in synonyms.items()}
            apart = {value: label for value, label in labels.items() if value not in synonyms}
            pairs = ", ".join(f"{short!r} and {full!r}" for short, full in synonyms.items())
            options = {
                "Keep apart": {"value_labels": data.value_labels | {name: apart}},
                "Merge": {"value_labels": data.value_labels | {name: merged}},
            }
            yield _build_toggle("synonyms", name, f"In {name!r}, {pairs} may mean the same.", options, merged != labels)


def describe_finding(finding: Finding, data: Data) -> Guess:
    kind, name, values, count = finding.kind, finding.subject, finding.values, f"{finding.row_count:,}"

    def set_entry(key: str, value: Any) -> Keys:
        entries = {each: old for each, old in getattr(data, key).items() if each != name}
        return {key: entries if value is None else entries | {name: value}}

    def set_reading(**keys: Any) -> Keys:
        return {"read": data.read.model_dump(exclude_defaults=True) | keys}

    as_number = {"Read as numbers": set_entry("types", None), "Keep as categories": set_entry("types", "category")}
    if kind == "encoding":
        options = {encoding: set_reading(encoding=encoding) for encoding in dict.fromkeys((name, *ENCODINGS))}
        return Guess(kind, "", "The file does not state its encoding. Change it if accents look wrong.", options, name)
    if kind == "skipped_lines" and name == "title":
        evidence = f"Lines above the table: {count} (line {values[0]})."
        options = {"Skip": {}, "The first is the header": set_reading(header_row=int(values[0].partition(",")[0]))}
    elif kind == "skipped_lines":
        evidence = f"Lines that look like {_SKIPPED_ROLES[name]}: {count} (line {values[0]})."
        kept = [role for role in data.read.keep if role != name]
        options = {"Skip": set_reading(keep=kept), "Read as rows": set_reading(keep=[*kept, name])}
    elif kind == "missing_codes":
        evidence = f"In {name!r}, {_quote_values(values)} lies far from the other values, in {count} rows."
        others = [code for code in data.missing.get(name, ()) if code not in values]
        options = {"Missing": set_entry("missing", [*others, *values]), "A real value": set_entry("missing", others)}
    elif kind == "censored":
        evidence = f"{name!r} is censored in {count} rows, as in {_quote_values(values)}. The bound is the value."
        options = as_number
    elif kind == "unit":
        meaning = "a time, read in hours" if values[0] == CLOCK_UNIT else "a number with a unit"
        evidence, options = f"{name!r} holds {meaning}, as in {values[1]!r}.", as_number
    elif kind == "pair":
        evidence, options = f"{name!r} holds two numbers in each cell, which become two inputs.", as_number
    elif kind == "code":
        evidence = f"{name!r} is named like a code, and its numbers repeat."
        options = {"Read as categories": set_entry("types", None), "Keep as numbers": set_entry("types", "number")}
    else:
        pairs = ", ".join(f"{variant!r} and {usual!r}" for variant, usual in list(finding.spellings.items())[:6])
        more = f" and {len(finding.spellings) - 6:,} more" if len(finding.spellings) > 6 else ""
        evidence = f"In {name!r}, {pairs}{more} differ only in letter case. Rows affected: {count}."
        options = {"Merge": set_entry("merge_case", True), "Keep apart": set_entry("merge_case", False)}
    return _build_toggle(kind, name, evidence, options, finding.is_applied)
