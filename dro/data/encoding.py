"""Columns to a network's inputs. An encoding is fitted on training rows, and stored as plain JSON."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dro.data.formats import check_input_count
from dro.data.inputs import Array, Inputs
from dro.data.kinds import Kind, as_numbers, kind_of
from dro.data.lists import Lists
from dro.data.outliers import compute_fences

MIN_PATIENT_COUNT = 3
"""No input or bound stands for fewer training patients: it could identify them, and would teach the model nothing."""
HIDDEN_VALUE = "(hidden)"
MOST_VALUES = 500
MOST_ITEMS = 5_000


@dataclass(frozen=True)
class Number:
    """Missing values become the training mean, with an input that flags them if training had any."""

    name: str
    kind: Kind
    mean: float
    deviation: float
    low: float
    high: float
    """The range of the training rows, without gross outliers."""
    flagged: bool
    bounds: tuple[float, float] | None = None
    """What a clipped encoding holds the number to, if that is not `low` and `high`."""


@dataclass(frozen=True)
class Values:
    """One input for each value, in any letter case. A value that training never saw sets none."""

    name: str
    kind: Kind
    values: tuple[str, ...]
    rare: tuple[str, ...] = ()
    flagged: bool = False

    @property
    def width(self) -> int:
        return len(self.values) + bool(self.rare) + self.flagged

    def slots(self, labels: list[str]) -> Array:
        """Each label's input, or -1; and last, that of a missing value."""
        own = {value: n for n, value in enumerate(self.values)} | dict.fromkeys(self.rare, len(self.values))
        folded = {value.casefold(): n for value, n in own.items()}
        found = [own.get(label, folded.get(label.casefold(), -1)) for label in labels]
        return np.array([*found, self.width - 1 if self.flagged else -1], np.int16)


@dataclass(frozen=True)
class Encoding:
    numbers: tuple[Number, ...]
    values: tuple[Values, ...]
    scaled: bool = True
    clipped: bool = False
    series: tuple[float, float] | None = None
    """For windows of one series: the one mean and deviation of inputs and outcomes."""
    centred: bool = False
    outcomes: tuple[Number, ...] = ()
    """For regression."""

    @property
    def columns(self) -> list[Number | Values]:
        return [*self.numbers, *self.values]

    @property
    def width(self) -> int:
        return sum(1 + number.flagged for number in self.numbers) + sum(v.width for v in self.values)

    @property
    def unit(self) -> float:
        """Squared errors are reported in units of this, squared."""
        return self.series[1] if self.series else 1.0

    def inputs(self, frame: pd.DataFrame) -> Inputs:
        raw = self._raw(frame)
        mean, deviation = _field(self.numbers, "mean"), _field(self.numbers, "deviation")
        flags = np.isnan(raw[:, _field(self.numbers, "flagged") > 0])
        np.copyto(raw, mean, where=np.isnan(raw))
        if self.clipped:
            bounds = np.reshape([number.bounds or (number.low, number.high) for number in self.numbers], (-1, 2))
            raw.clip(bounds[:, 0], bounds[:, 1], out=raw)
        if self.series or self.scaled:
            shift, scale = self._series_scale(frame) if self.series else (mean, deviation)
            raw -= shift
            raw /= scale
        numbers = np.concatenate([raw, flags], axis=1, dtype=np.float32)
        ones, start, width = [np.empty((len(frame), 0), np.int16)], numbers.shape[1], self.width
        for column in self.values:
            slots = _slots(column, frame[column.name])
            ones.append(np.where(slots < 0, np.int16(width), slots + np.int16(start)))
            start += column.width
        return Inputs(numbers, np.concatenate(ones, axis=1), width)

    def list_input_indices(self) -> dict[str, list[int]]:
        """Return, for each column, the indices of its inputs."""
        indices, start = {number.name: [index] for index, number in enumerate(self.numbers)}, len(self.numbers)
        for number in (number for number in self.numbers if number.flagged):
            indices[number.name].append(start)
            start += 1
        for column in self.values:
            indices[column.name] = list(range(start, start := start + column.width))
        return indices

    def outcome_scale(self, frame: pd.DataFrame) -> tuple[Array | float, Array | float]:
        """For regression, (shift, scale) such that outcome = shift + scale * the network's output."""
        if self.series:
            return self._series_scale(frame)
        return _field(self.outcomes, "mean"), _field(self.outcomes, "deviation")

    def outside(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`[rows, numbers]`: which numbers lie outside the range seen in training."""
        raw = self._raw(frame)
        outside = (raw < _field(self.numbers, "low")) | (raw > _field(self.numbers, "high"))
        return pd.DataFrame(outside, columns=[number.name for number in self.numbers])

    def unseen(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`[rows, categories]`: which values training never saw."""
        categories = [column for column in self.values if column.kind == "category"]
        return pd.DataFrame(
            {c.name: (_slots(c, frame[c.name])[:, 0] < 0) & frame[c.name].notna().to_numpy() for c in categories},
            index=range(len(frame)),
        )

    def flag_unlike_training(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `[rows, inputs]`: which values are out of range, unseen, or blank where training had no blanks."""
        flags = pd.concat([self.outside(frame), self.unseen(frame)], axis=1)
        has_no_blanks = {column.name: not column.flagged for column in self.columns}
        return flags | (frame[flags.columns].isna().to_numpy() & np.array([has_no_blanks[n] for n in flags], bool))

    def redact(self, refitted: "Encoding") -> "Encoding":
        """Return the encoding without anything that under `MIN_PATIENT_COUNT` patients hold, for a model file.

        `refitted` is what `fit` gives for the same rows. It differs only if an earlier format stored this encoding.
        """

        def redact_number(number: Number, public: Number) -> Number:
            low, high = public.bounds or (0.0, 0.0)
            return replace(number if low < high else public, low=low, high=high, bounds=None)

        def redact_values(column: Values, public: Values) -> Values:
            public_values = set(public.values)
            values = tuple(value if value in public_values else HIDDEN_VALUE for value in column.values)
            return replace(column, values=values, rare=(HIDDEN_VALUE,) if column.rare else ())

        return replace(
            self,
            numbers=tuple(map(redact_number, self.numbers, refitted.numbers)),
            values=tuple(map(redact_values, self.values, refitted.values)),
            outcomes=tuple(map(redact_number, self.outcomes, refitted.outcomes)),
        )

    def _raw(self, frame: pd.DataFrame) -> Array:
        return _matrix(frame, [number.name for number in self.numbers])

    def _series_scale(self, frame: pd.DataFrame) -> tuple[Array | float, float]:
        assert self.series
        return self._raw(frame).mean(1, keepdims=True) if self.centred else self.series[0], self.series[1]


def fit(
    frame: pd.DataFrame,
    features: tuple[str, ...],
    outcomes: tuple[str, ...] = (),
    *,
    scaled: bool = True,
    clipped: bool = False,
    series: bool = False,
    centred: bool = False,
    patients: Array | None = None,
) -> Encoding:
    """`frame` holds the training rows, and `patients` their patient indices if rows repeat.

    `outcomes` is for regression, which may extrapolate: its bounds are one training range wider on each side.
    """
    measured = [name for name in features if kind_of(frame[name]) in ("number", "date")]
    values = tuple(_fit_values(name, frame[name], patients) for name in features if name not in set(measured))
    pooled = _matrix(frame, [*measured, *outcomes]) if series else None
    encoding = Encoding(
        tuple(_fit_number(frame[name], patients, extrapolates=bool(outcomes)) for name in measured),
        values,
        scaled,
        clipped,
        None if pooled is None else (float(np.nanmean(pooled)), float(np.nanstd(pooled)) or 1.0),
        centred,
        tuple(_fit_number(frame[name], patients, extrapolates=True) for name in outcomes),
    )
    check_input_count(encoding.width)
    return encoding


def estimate_width(column: pd.Series) -> int:
    """Return how many inputs `column` would have if all its rows trained."""
    if kind_of(column) not in ("category", "list"):
        return 1 + int(column.hasnans)
    return _fit_values(str(column.name), column, None).width


def count_patients(codes: Array, patients: Array | None, value_count: int) -> Array:
    """Return how many distinct patients hold each code. Without `patients`, each entry of `codes` is one."""
    if patients is not None:
        codes = pd.unique(patients.astype(np.int64) * value_count + codes) % max(1, value_count)
    return np.bincount(codes, minlength=value_count)


def _fit_number(column: pd.Series, patients: Array | None, *, extrapolates: bool) -> Number:
    """The bounds are the means of the most extreme patients, so that none is one patient's value."""
    name, kind, values = str(column.name), kind_of(column), as_numbers(column)
    has_blanks = bool(np.isnan(values).any())
    lower_fence, upper_fence = compute_fences(values)
    row_mask = (values >= lower_fence) & (values <= upper_fence)
    regular = minima = maxima = np.sort(values[row_mask])
    if patients is not None:
        by_patient = pd.Series(values[row_mask]).groupby(patients[row_mask], sort=False)
        minima, maxima = np.sort(by_patient.min()), np.sort(by_patient.max())
    lowest, highest = minima[:MIN_PATIENT_COUNT], maxima[-MIN_PATIENT_COUNT:]
    low, high = (float(regular[0]), float(regular[-1])) if len(regular) else (0.0, 0.0)
    if len(lowest) < MIN_PATIENT_COUNT or lowest[-1] >= highest[0]:  # Constant but for too few patients.
        constant = float(lowest[-1]) if len(minima) >= 2 * MIN_PATIENT_COUNT else 0.0
        return Number(name, kind, constant, 1.0, low, high, has_blanks, (constant, constant))
    lower_bound, upper_bound = float(lowest.mean()), float(highest.mean())
    clipped = values[~np.isnan(values)].clip(lower_bound, upper_bound)
    margin = upper_bound - lower_bound if extrapolates else 0.0
    bounds = (lower_bound - margin, upper_bound + margin)
    return Number(name, kind, float(clipped.mean()), float(clipped.std()) or 1.0, low, high, has_blanks, bounds)


def _fit_values(name: str, column: pd.Series, patients: Array | None) -> Values:
    if kind_of(column) == "list":
        lists = Lists.of(column)
        item_patients = None if patients is None else np.repeat(patients, np.diff(lists.offsets))
        counts = pd.Series(count_patients(lists.codes, item_patients, len(lists.items)), lists.items)
        return Values(name, "list", tuple(sorted(counts[counts >= MIN_PATIENT_COUNT].nlargest(MOST_ITEMS).index)))
    codes, labels = column.cat.codes.to_numpy(), column.cat.categories
    is_present = codes >= 0
    counts = pd.Series(
        count_patients(codes[is_present], None if patients is None else patients[is_present], len(labels))
    )
    common = counts[counts >= MIN_PATIENT_COUNT].nlargest(MOST_VALUES).index.sort_values()
    rare = counts.index[counts > 0].difference(common)
    return Values(name, "category", tuple(labels[common]), tuple(labels[rare]), not is_present.all())


def _slots(values: Values, column: pd.Series) -> Array:
    """`[rows, slots]`: the column's inputs that are 1, padded with -1."""
    if values.kind == "category":
        one: Array = values.slots(list(column.cat.categories))[column.cat.codes.to_numpy(), None]
        return one
    lists = Lists.of(column)
    lengths = np.diff(lists.offsets)
    slots = np.full((len(column), lengths.max(initial=0)), -1, np.int16)
    slots[np.arange(slots.shape[1]) < lengths[:, None]] = values.slots(lists.items)[lists.codes]
    return slots


def _matrix(frame: pd.DataFrame, names: list[str]) -> Array:
    columns = frame[names]
    dates = {name: as_numbers(columns[name]) for name in columns.select_dtypes("datetime")}
    return np.array(columns.assign(**dates), float)


def _field(numbers: tuple[Number, ...], name: str) -> Array:
    return np.array([getattr(number, name) for number in numbers], dtype=float)
