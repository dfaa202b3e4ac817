"""From cells to typed columns. Work is done on a column's distinct values, so long tables cost little more."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from dro.data import merges, names, spellings
from dro.data.findings import Finding
from dro.data.inputs import Array, sample
from dro.data.kinds import as_category, category, kind_of, number_text, relabelled
from dro.data.lists import Lists, holds_lists, parse_list_cells
from dro.data.measurements import MIN_DISTINCT_COUNT, split_measurements
from dro.data.missing_codes import find_missing_codes
from dro.errors import UserError, unknown
from dro.experiment import Data

MOST_CODES = 9
"""Whole numbers from 0 up to this are taken for codes, such as sites 1 to 7."""
MAX_NAMED_CODE_COUNT = 1_000
_ICD9 = r"[0-9]{3}(\.[0-9]{1,2})?"


@dataclass
class ColumnParser:
    """Types the columns of `cells`. What it reads otherwise than it is written goes in `notes` or `findings`."""

    cells: pd.DataFrame
    data: Data
    notes: list[str] = field(default_factory=list)
    code_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column, the label of each code, from a Stata, SPSS or SAS file."""
    guess: bool = True
    """Without it, only the columns that the user changed are typed again."""
    findings: list[Finding] = field(default_factory=list)

    def parse(self) -> pd.DataFrame:
        """Return each column as a number, category, date, list or text."""
        for name in (self.data.types.keys() | self.data.missing.keys()) - set(self.cells.columns):
            raise unknown("column", name, list(self.cells.columns))
        columns = {}
        for name, cells in self.cells.items():
            kind: str | None = self.data.types.get(name)
            if not self.guess and not kind and name not in self.data.missing:
                columns[name] = cells
            else:
                is_typed = not self.guess and kind_of(cells) in ("number", "category")
                columns[name] = self._parse_column(name, cells, kind or (kind_of(cells) if is_typed else None))
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def notation(self) -> dict[str, str | bool]:
        """The keys `decimal` and `day_first`, as far as the file's own cells settle them."""
        dates = (values for values in self._sampled_values if spellings.is_date(values).all())
        orders = set().union(*map(spellings.proven_orders, dates))
        proven: dict[str, set[str] | set[bool]] = {"decimal": set(self._decimal_marks), "day_first": orders}
        return {key: options.pop() for key, options in proven.items() if len(options) == 1}

    @cached_property
    def _sampled_values(self) -> list[pd.Series]:
        """Some distinct values of each of the first text columns."""
        columns = (self.cells[name].head(5_000).dropna() for name in self.cells.select_dtypes("str").columns[:200])
        tidy = (spellings.tidied(column.drop_duplicates().head(1_000)) for column in columns)
        return [values[~spellings.means_missing(values)] for values in tidy]

    @cached_property
    def _numeric_samples(self) -> list[tuple[pd.Series, dict[str, pd.Series]]]:
        samples = []
        for values in self._sampled_values:
            fit = spellings.fits(values)
            if (fit["."] | fit[","]).any() and (fit["."] | fit[","] | (values == "NA")).all():
                samples.append((values, fit))
        return samples

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return set().union(*(spellings.proven_marks(fit) for _, fit in self._numeric_samples))

    def _parse_column(self, name: str, cells: pd.Series, kind: str | None) -> object:
        if kind_of(cells) == "list":
            return Lists.of(cells).relabelled({}).column()
        if kind_of(cells) == "date":
            return spellings.convert_timestamps(cells)
        if cells.dtype.kind == "m":
            cells = cells / pd.Timedelta(hours=1)
        if labels := self.code_labels.get(name):
            return self._parse_labelled(name, cells, kind, labels)
        if cells.dtype.kind in "fiu" and not (cells.abs() > 2**53).any():
            return self._finish_numbers(name, cells.to_numpy(dtype=float, na_value=np.nan), kind)
        text = cells.astype("str")
        sampled = text.iloc[sample(len(text), 500)].dropna()
        filled = list(filter(None, sampled.tolist()))
        is_like_icd9 = all(re.fullmatch(_ICD9, cell) for cell in filled) and any("." in cell for cell in filled)
        if not is_like_icd9 and (numbers := spellings.parse_plain_numbers(text)) is not None:
            return self._finish_numbers(name, numbers, kind)
        if not kind and sampled.str.contains(r"^\s*\[\s*['\"]").any() and holds_lists(sampled).mean() > 0.5:
            return parse_list_cells(name, text, self.notes)
        if not kind and sampled.str.len().mean() > 60 and sampled.nunique() > max(50, len(sampled) / 2):
            return text
        codes, values = pd.factorize(text)
        return self._parse_distinct(name, codes, spellings.tidied(pd.Series(values)), kind)

    def _parse_labelled(self, name: str, cells: pd.Series, kind: str | None, labels: Mapping[str, str]) -> object:
        """The codes are the values. They are a category if all have labels, and a scale if only some do."""
        declared = self.data.missing.get(name, ())
        codes, values = pd.factorize(cells)
        texts = [value if isinstance(value, str) else number_text(value) for value in values]
        column = pd.Series(category(codes, [None if labels.get(text) in declared else text for text in texts]))
        is_numeric = cells.dtype.kind in "fiu"
        if is_numeric and (kind == "number" or (not kind and len(texts) > 2 and not labels.keys() >= set(texts))):
            return self._finish_numbers(name, np.where(column.isna(), np.nan, cells), "number")
        return relabelled(column.mask(column.isin([*declared, ""])).cat.remove_unused_categories(), dict(labels))

    def _finish_numbers(self, name: str, values: Array, kind: str | None) -> object:
        """Remove the missing codes, and return a number column or, if the numbers are codes, a category."""
        values = self._remove_missing_codes(name, np.where(np.isfinite(values), values, np.nan))
        present = values[~np.isnan(values)]
        if len(present) and (present == present.round()).all():
            is_small = present.min() >= 0 and present.max() <= MOST_CODES and len(present) >= 2 * present.max()
            if is_small or np.isin(present, (present.min(), present.max())).all():
                kind = kind or "category"
            elif self.guess and _is_named_code(name, present):
                kind = kind or "category"
                self.findings.append(Finding("code", name, is_applied=kind == "category"))
        return as_category(pd.Series(values)).array if kind == "category" else values

    def _remove_missing_codes(self, name: str, values: Array) -> Array:
        guessed = find_missing_codes(values) if self.guess else []
        codes = spellings.parse_codes(self.data.missing[name]) if name in self.data.missing else guessed
        if guessed:
            texts, row_count = tuple(map(number_text, guessed)), int(np.isin(values, guessed).sum())
            self.findings.append(
                Finding("missing_codes", name, texts, row_count, is_applied=set(guessed) <= set(codes))
            )
        if declared := [code for code in codes if code not in guessed and code in values]:
            self._note_missing(name, list(map(number_text, declared)), int(np.isin(values, declared).sum()))
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def _note_missing(self, name: str, values: list[str], row_count: int) -> None:
        self.notes.append(
            f"Column {name!r}: read as missing in {row_count:,} rows: {', '.join(map(repr, values[:6]))}."
        )

    def _parse_distinct(self, name: str, codes: Array, values: pd.Series, kind: str | None) -> object:
        """`values` holds the column's distinct, tidied cells, and `codes` each row's index into them."""
        counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(values)))
        is_declared = spellings.matches_codes(values, self.data.missing.get(name, ()))
        is_missing = spellings.means_missing(values) | is_declared
        rest = values[~is_missing & ~spellings.means_missing_among_numbers(values)]

        def expand(parsed: pd.Series) -> pd.Series:
            if len(dropped := values.drop(parsed.index)[lambda each: each != ""]):
                self._note_missing(name, list(dropped.unique()), counts[dropped.index].sum())
            return parsed.reindex(codes).reset_index(drop=True)

        is_date = spellings.is_date(rest)
        if not kind and 0.8 < is_date.mean() < 1:
            self.notes.append(
                f"Column {name!r} is mostly dates but holds {rest[~is_date].iloc[0]!r:.40}, so it is not read as dates."
            )
        if not kind and len(rest) and is_date.all():
            try:
                return expand(spellings.dates(name, rest, self.data.day_first))
            except UserError as error:
                self.notes.append(str(error))
                return values.reindex(codes).reset_index(drop=True)
        if (numbers := self._parse_numbers(name, rest, counts, kind)) is not None:
            # Declared numbers stay for `_finish_numbers`, which reports those that it would have guessed.
            declared = spellings.coerce_numbers(values[is_declared]).dropna()
            return self._finish_numbers(name, expand(pd.concat([numbers, declared])).to_numpy(float), kind)
        if (values == "NA").any() and not rest.str.fullmatch("[A-Z]{2,5}").all():
            # As R writes it, unless it stands among codes like EU and APAC.
            is_missing |= (values == "NA") & any((sampled == "NA").any() for sampled, _ in self._numeric_samples)
        if not kind and (~is_missing).sum() > max(100, counts.sum() / 2):
            return expand(values[~is_missing])
        codes, unique = pd.factorize(expand(self._merge_letter_case(name, values[~is_missing], counts)))
        return category(codes, list(unique))

    def _parse_numbers(self, name: str, values: pd.Series, counts: pd.Series, kind: str | None) -> pd.Series | None:
        """Return `values` as numbers, or None if they are not numbers."""
        # If all are in brackets they are codes, not an accountant's losses.
        texts = spellings.bare(values, brackets_negate=not values.str.startswith("(").all())
        is_number = spellings.is_number(texts)
        if is_number.all():
            if kind != "number" and (values.empty or _are_codes(name, texts)):
                return None
        elif (texts := self._strip_annotations(name, values, counts, kind)) is None:
            self._report_non_numbers(name, values[~is_number].iloc[0], counts[values.index], is_number, kind)
            return None
        return spellings.numbers(name, texts, self._decimal_marks, self.data.decimal)

    def _report_non_numbers(
        self, name: str, example: str, counts: pd.Series, is_number: pd.Series, kind: str | None
    ) -> None:
        """Raise if the column is declared a number, and add a note if it mostly holds numbers."""
        if kind == "number":
            raise UserError(
                f"Column {name!r} cannot be a number: it holds {example!r:.60}. "
                "Declare that as a missing code, or keep the column as a category."
            )
        if not (kind or names.is_code_name(name)) and counts[is_number].sum() > 0.8 * counts.sum():
            self.notes.append(
                f"Column {name!r} is mostly numbers but holds {example!r:.40}, so it is not read as a number. "
                "If that means missing, declare it as a missing code."
            )

    def _strip_annotations(self, name: str, values: pd.Series, counts: pd.Series, kind: str | None) -> pd.Series | None:
        """Return the numbers, as text, of values such as `>90` or `37.5 C`; None if some value is no such number."""
        if kind != "number" and len(values) < MIN_DISTINCT_COUNT:
            return None
        for subset in (values.head(100), values):  # Most text fails at once.
            if (parts := split_measurements(subset))["number"].isna().any():
                return None
        units = parts["unit"][parts["unit"] != ""]
        if units.nunique() > 1:
            examples = " and ".join(map(repr, values[units.drop_duplicates().index[:2]]))
            message = (
                f"Column {name!r} mixes units, as in {examples}, so it is not read as a number. Convert it to one."
            )
            if kind == "number":
                raise UserError(message)
            if units.nunique() <= 3:
                self.notes.append(message)
            return None
        if kind != "number" and 0 < len(units) < len(values) / 2:
            return None
        if len(units):
            self.findings.append(
                Finding("unit", name, (units.iloc[0], values[units.index[0]]), is_applied=kind != "category")
            )
        if len(censored := values[parts["is_censored"]]):
            row_count = int(counts[censored.index].sum())
            self.findings.append(
                Finding("censored", name, tuple(censored[:3]), row_count, is_applied=kind != "category")
            )
        return None if kind == "category" else parts["number"]

    def _merge_letter_case(self, name: str, values: pd.Series, counts: pd.Series) -> pd.Series:
        if not (variants := merges.find_case_variants(values, counts)):
            return values
        is_merged = self.data.merge_case.get(name, not merges.is_case_significant(variants, values))
        row_count = int(counts[values.index[values.isin(variants)]].sum())
        self.findings.append(Finding("case", name, (), row_count, variants, is_merged))
        return values.map(lambda value: variants.get(value, value)) if is_merged else values


def _is_named_code(name: str, values: Array) -> bool:
    """Return whether whole numbers that repeat are named as a code is: `admission_type_id`, `site` or `zip`."""
    is_named = names.is_code_name(name) or (names.is_id_name(name) and not names.is_patient_name(name))
    return is_named and len(np.unique(values)) <= min(MAX_NAMED_CODE_COUNT, len(values) / 5)


def _are_codes(name: str, texts: pd.Series) -> bool:
    """Return whether numbers would lose a leading zero, some digits, or the difference of `250.0` from `250.00`."""
    if texts.str.fullmatch(r"0[0-9]+|[0-9]{16,}").any():
        return True
    if not texts.str.fullmatch(_ICD9).all():
        return False
    decimals = texts[texts.str.contains(".", regex=False)].drop_duplicates()
    has_collision = decimals.astype(float).duplicated().any()
    return bool(len(decimals) and (names.is_code_name(name) or (has_collision and texts.nunique() <= 30)))
