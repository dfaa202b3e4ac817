"""One made-up patient before a stored model: the answer, what moved it, and how far to trust it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from dro.data.encoding import Number
from dro.data.inputs import Array, sample
from dro.data.kinds import as_numbers, kind_of
from dro.data.lists import Lists, list_column
from dro.data.sets.ddxplus import diagnosis_facts, is_source_of
from dro.evaluation.clinical import GRAVE
from dro.evaluation.intervals import wilson
from dro.groups.splits import Role
from dro.runs.views.predictor import Predictor
from dro.runs.views.results import Results

Patient = dict[str, Any]
"""By input: a number, a date, a label, a list of labels, or None. An input left out keeps its typical value."""

STAND_INS = 16
MOST_EXPLAINED = 40
MIN_SIMILAR_PATIENT_COUNT = 20
"""With fewer, a share's interval is wider than 40 points."""
MAX_MATCHED_FACT_COUNT = 3
MAX_SIMILAR_DISTANCE = 0.5
"""For a number, in standard deviations."""
COMPARED_CELLS = 2_000_000


@dataclass(frozen=True)
class SimilarPatients:
    """The held-out patients who share the facts that move this patient's answer most."""

    facts: list[str]
    row_count: int
    accuracy: tuple[float, float, float] | None
    """With its interval; None if there are too few."""


@dataclass(frozen=True, eq=False)
class Opinion:
    decision: int
    likeliest: pd.DataFrame
    """Up to three classes: name, calibrated probability, and ICD-10 code and severity where known."""
    moved: pd.Series
    """By input: how much higher the probability is than with other patients' values in its place."""
    explained: int
    """The class that `moved` is about."""
    similar: SimilarPatients


def facts(results: Results) -> dict[str, tuple[str, int]]:
    return diagnosis_facts() if is_source_of(results.run.record.credit) else {}


def grave_classes(results: Results) -> Array:
    known = facts(results)
    return np.array([name in known and known[name][1] <= GRAVE for name in results.material.classes])


@dataclass(frozen=True, eq=False)
class Bedside:
    results: Results

    @cached_property
    def _training(self) -> pd.DataFrame:
        material = self.results.material
        return material.inputs_frame(sample(material.rows(0, Role.TRAIN), self._most_rows))

    @property
    def _most_rows(self) -> int:
        return min(10_000, COMPARED_CELLS // self.results.encodings[0].width)

    @cached_property
    def _typical_row(self) -> pd.DataFrame:
        """Medians and commonest values, so nobody's own row. Of many diagnoses, those of the commonest one."""
        material, rows = self.results.material, self._training
        if len(material.classes) > 2:
            outcomes = material.truth[rows.index]
            rows = rows[outcomes == np.bincount(outcomes).argmax()]
        medians = rows.select_dtypes("float").quantile([0.5], interpolation="lower").reset_index(drop=True)
        others = {name: _like(rows[name], [_typical(rows[name])]) for name in rows.columns.difference(medians.columns)}
        return pd.concat([medians, pd.DataFrame(others)], axis=1)

    @cached_property
    def typical(self) -> Patient:
        """Of the first inputs, which a form can hold."""
        values = {name: self._typical_row[name].tolist()[0] for name in self._training.columns[:MOST_EXPLAINED]}
        return {name: value if isinstance(value, list) or pd.notna(value) else None for name, value in values.items()}

    @property
    def age(self) -> Number | None:
        """The input along which to show the answer: age, or else the first number."""
        numbers = [number for number in self.results.encodings[0].numbers if number.kind == "number"]
        return min(numbers, key=lambda number: number.name.casefold() != "age", default=None)

    def frame(self, patients: list[Patient]) -> pd.DataFrame:
        given = {name: _like(self._training[name], [each[name] for each in patients]) for name in patients[0]}
        others = self._typical_row.drop(columns=list(given)).iloc[[0] * len(patients)].reset_index(drop=True)
        return pd.concat([pd.DataFrame(given), others], axis=1)

    def opinion(self, predictor: Predictor, patient: Patient) -> Opinion:
        variants = self._variants(patient)
        own, shown = predictor.classify(self.frame([patient, *(v for each in variants.values() for v in each)]))
        classes, decision, known = self.results.material.classes, int(predictor.decide(own)[0]), facts(self.results)
        explained = 1 if len(classes) == 2 else decision
        owner = np.repeat(list(variants), [len(each) for each in variants.values()])
        moved = shown[0, explained] - pd.Series(shown[1:, explained]).groupby(owner).mean()
        ranked = np.argsort(-shown[0])
        listed = ranked[:3] if decision in ranked[:3] else [*ranked[:2], decision]
        likeliest = pd.DataFrame(
            [(classes[n], shown[0, n], *known.get(classes[n], (None, None))) for n in listed],
            columns=["name", "probability", "code", "severity"],
        )
        strongest = moved[moved.abs().nlargest(5).index]
        return Opinion(decision, likeliest, strongest, explained, self._find_similar(predictor, patient, strongest))

    def along_age(self, predictor: Predictor, patient: Patient) -> pd.DataFrame:
        """The calibrated probabilities at each age in the table: one row an age, one column a class."""
        assert self.age
        column = self.results.material.frame[self.age.name]
        ages = np.linspace(column.min(), column.max(), 40)
        _, shown = predictor.classify(self.frame([patient | {self.age.name: age} for age in ages]))
        return pd.DataFrame(shown, ages, self.results.material.classes)

    def warnings(self, patient: Patient) -> list[str]:
        """Why this patient is unlike those that the model learned from."""
        encoder, frame = self.results.encodings[0], self.frame([patient])
        outside, unseen = encoder.outside(frame).iloc[0], encoder.unseen(frame).iloc[0]
        said = [
            f"It learned from patients whose {n.name} was {n.low:g} to {n.high:g}."
            if n.kind == "number"
            else f"It learned from no patient with such a {n.name}."
            for n in compress(encoder.numbers, outside)
        ]
        said += [f"It learned from no patient whose {name} was “{frame[name][0]}”." for name in unseen.index[unseen]]
        said += [
            f"It learned from only {count} patient{'s' if count > 1 else ''} with “{label}” as {name}."
            for name, label, count in self._list_rare_values(patient)
        ]
        empty = (name for name, value in patient.items() if isinstance(value, list) and not value)
        said += [
            f"Every patient it learned from had some {name}." for name in empty if self._training[name].list.len().all()
        ]
        trained, usual_gap = self._training_space
        if not said and np.sqrt(_squared_distances(trained, self._point(frame)).min()) > usual_gap:
            said.append("Hardly any patient it learned from had this combination of values.")
        return said

    def _variants(self, patient: Patient) -> dict[str, list[Patient]]:
        """The patient with one input replaced by other patients' values, or with one symptom taken away."""
        others, variants = self._training.iloc[sample(len(self._training), STAND_INS)], {}
        for name in patient:
            if kind_of(others[name]) == "list":
                for item in patient[name]:
                    variants[item] = [patient | {name: [other for other in patient[name] if other != item]}]
            else:
                variants[name] = [patient | {name: value} for value in others[name].tolist()]
        return variants

    def _point(self, frame: pd.DataFrame) -> Array:
        """Inputs on a common scale, unclipped, so that distance means unlikeness."""
        return replace(self.results.encodings[0], scaled=True, clipped=False).inputs(frame).dense()

    @cached_property
    def _training_space(self) -> tuple[Array, float]:
        """Training patients as points, and the gap to the nearest that 99 in 100 validation patients are within."""
        material, trained = self.results.material, self._point(self._training)
        checked = self._point(material.inputs_frame(sample(material.rows(0, Role.VALIDATION), 300)))
        return trained, max(0.5, float(np.quantile(np.sqrt(_squared_distances(trained, checked).min(0)), 0.99)))

    @cached_property
    def _training_counts(self) -> dict[str, pd.Series]:
        """For each category or list on the form, the training rows that hold each value in some fold."""
        material = self.results.material
        frame = material.frame.loc[(material.roles == Role.TRAIN).any(0), list(self.typical)]
        return {
            str(name): Lists.of(column).counts() if kind_of(column) == "list" else column.value_counts()
            for name, column in frame.items()
            if kind_of(column) in ("list", "category")
        }

    def _list_rare_values(self, patient: Patient) -> list[tuple[str, str, int]]:
        """Return the input, the label and the training row count of each value that few training rows hold."""
        return [
            (name, label, int(counts[label]))
            for name, counts in self._training_counts.items()
            if name in patient
            for label in (patient[name] if isinstance(patient[name], list) else [patient[name]])
            if 0 < counts.get(label, 0) < MIN_SIMILAR_PATIENT_COUNT
        ]

    @cached_property
    def _held_out(self) -> pd.DataFrame:
        return self.results.material.frame[list(self.typical)].iloc[self.results.test_rows]

    def _find_similar(self, predictor: Predictor, patient: Patient, influences: pd.Series) -> SimilarPatients:
        """`influences` is by input or list item, strongest first. A rare value must always match."""
        facts = list(influences.index[:MAX_MATCHED_FACT_COUNT])
        facts += [
            label if isinstance(patient[name], list) else name for name, label, _ in self._list_rare_values(patient)
        ]
        facts, row_mask = list(dict.fromkeys(facts)), np.ones(len(self._held_out), bool)
        for fact in facts:
            row_mask &= self._match_fact(patient, fact)
        row_count = int(row_mask.sum())
        if row_count < MIN_SIMILAR_PATIENT_COUNT:
            return SimilarPatients(facts, row_count, None)
        decisions = self.results.chosen[predictor.objective].decisions[0]
        accuracy = (decisions == self.results.truth)[row_mask].mean()
        low, high = wilson(accuracy, np.array(row_count))
        return SimilarPatients(facts, row_count, (float(accuracy), float(low), float(high)))

    def _match_fact(self, patient: Patient, fact: str) -> Array:
        """Return the mask of the held-out rows that share an input's value, or a list item, with `patient`."""
        for name, value in patient.items():
            if isinstance(value, list) and fact in value:
                return Lists.of(self._held_out[name]).contains(fact)
        column, value = self._held_out[fact], patient[fact]
        if value is None:
            return np.asarray(column.isna())
        if kind_of(column) == "category":
            return np.asarray(column == value)
        deviation = next(number.deviation for number in self.results.encodings[0].numbers if number.name == fact)
        distances: Array = np.abs(as_numbers(column) - as_numbers(_like(column, [value])))
        return distances <= MAX_SIMILAR_DISTANCE * deviation


@lru_cache(2)
def bedside_of(results: Results) -> Bedside:
    return Bedside(results)


def _like(known: pd.Series, values: list[Any]) -> pd.Series:
    return list_column(values) if kind_of(known) == "list" else pd.Series(values, dtype=known.dtype)


def _typical(column: pd.Series) -> object:
    if kind_of(column) == "list":
        counts = Lists.of(column).counts()
        return counts.index[counts > len(column) / 2].tolist()
    if column.isna().all():
        return None
    return column.mode().iloc[0] if kind_of(column) == "category" else column.quantile(0.5, "lower")


def _squared_distances(points: Array, others: Array) -> Array:
    squared: Array = np.square(points).sum(1)[:, None] - 2 * points @ others.T + np.square(others).sum(1)
    return squared.clip(0)
