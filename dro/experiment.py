"""The one typed, validated, immutable description of a run, and the presets."""

import tomllib
from functools import cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from dro.errors import UserError, unknown, within_limit
from dro.invalidation import drop_outdated
from dro.objectives.catalogue import OBJECTIVES, PARAMETERS, Setting, checked_objective, checked_value

MAX_GROUPS = 1_000
MAX_MODELS = 10_000
MAX_FILE_BYTES = 5_000_000

Metric = Literal["accuracy", "balanced_accuracy", "auroc", "sensitivity", "mse"]
Selection = Literal["worst_group", "average", "worst_class"]
Prior = Literal["betweenness", "degree", "closeness", "similarity"]
Device = Literal["auto", "cpu", "cuda", "mps"]


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Numbers = Annotated[tuple[float, ...], BeforeValidator(_listed)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class Reading(Section):
    """Corrections to the guesses about a file's layout."""

    member: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = Field(default=None, min_length=1, max_length=1, pattern=r'^[^"\r\n]$')
    header_row: int | None = Field(default=None, ge=0)
    """Counted from 1; 0 for a file without a header."""
    keep: tuple[Literal["units", "total", "notes"], ...] = ()
    """Lines to read as rows, though they look like a line of units, a total or notes below the table."""


class Filter(Section):
    column: str
    values: Names | None = None
    codes: Names | None = None
    """As `values`, but as the file spells them, so that no label changes which rows pass."""
    min: float | None = None
    max: float | None = None

    @property
    def kept_values(self) -> tuple[str, ...] | None:
        return self.values if self.codes is None else self.codes


class Data(Section):
    """Columns are named by their label, except in `types`, `missing`, `merge_case` and the labels themselves."""

    source: str
    upload: str | None = Field(default=None, pattern=r"^[0-9a-f]{32}$")
    read: Reading = Reading()
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    types: dict[str, Literal["number", "category"]] = {}
    missing: dict[str, Names] = {}
    """A column's list, even an empty one, replaces the guessed codes."""
    merge_case: dict[str, bool] = {}
    column_labels: dict[str, str] = {}
    value_labels: dict[str, dict[str, str]] = {}
    filters: tuple[Filter, ...] = ()
    target: Names = ()
    positive: Names = ()
    positive_codes: Names = ()
    """As `positive`, but as the file spells them."""
    task: Literal["classification", "regression"] | None = None
    features: Names | None = None
    exclude: dict[str, str] = {}
    include: Names = ()
    """Without `features`: the columns to exclude beside those that screening finds, with reasons; and those to keep."""
    patient: str | None = None
    join_copies: bool = True
    label_noise: float = Field(default=0.0, ge=0, lt=1)
    centre: bool = False
    generated_groups: int = Field(default=15, ge=2, le=MAX_GROUPS)

    def get_positive_labels(self, target: str) -> tuple[str, ...]:
        """Return the declared positive values of the column `target`, under their current labels."""
        labels = self.value_labels.get(self.get_file_name(target), {})
        return self.positive or tuple(dict.fromkeys(labels.get(code, code) for code in self.positive_codes))

    def get_file_name(self, label: str) -> str:
        """Return the file's name for the column that has `label`."""
        return next((name for name, each in self.column_labels.items() if each == label), label)


class Groups(Section):
    by: Names = ()
    bands: dict[str, Numbers] = {}
    pool_below: int = Field(default=0, ge=0)
    rule: tuple[Filter, ...] = ()
    """Two groups: the rows that pass every condition, and everyone else."""
    clusters: int | None = Field(default=None, ge=2, le=100)
    cluster_on: Names = ()
    scaled: bool = True
    edges: tuple[tuple[str, str], ...] | str | None = None
    """Pairs of group names, or the path of a table that holds them."""
    neighbours: int | None = Field(default=None, ge=1, le=10)
    prior: Prior = "betweenness"
    scope: Literal["full", "partial"] = "full"
    temperature: float = Field(default=1.0, ge=1e-6)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.by) + bool(self.clusters) + bool(self.rule) > 1:
            raise UserError("Set only one of `by`, `clusters` and `rule`.")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the groups are explicitly defined by."""
        return self.by or tuple(condition.column for condition in self.rule) or self.cluster_on


class Split(Section):
    test_groups: Names = ()
    leave_one_group_out: bool = False
    folds: int | None = Field(default=None, ge=1, le=20)
    test_share: float = Field(default=0.2, gt=0, le=0.9)
    validation_share: float = Field(default=0.2, gt=0, le=0.5)
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.test_groups) + self.leave_one_group_out + ((self.folds or 1) > 1) > 1:
            raise UserError("Set only one of `test_groups`, `leave_one_group_out` and `folds` above 1.")
        return self


class Training(Section):
    """Beside these keys, each parameter of the objectives' catalogue is a key."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Numbers] = Field(init=False)

    objectives: Names = ("erm", "cvar", "cvar_doro", "chi2", "chi2_doro")
    seeds: int = Field(default=5, ge=1, le=100)
    recipe: Literal["default", "paper"] = "default"
    epochs: int | None = Field(default=None, ge=1, le=10_000)
    batch_size: int | None = Field(default=None, ge=1, le=65_536)
    hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] | None = Field(default=None, max_length=8)
    learning_rate: float | None = Field(default=None, gt=0)
    metric: Metric | None = None
    selection: Selection = "worst_group"
    device: Device = "auto"
    references: bool = True

    @field_validator("objectives")
    @classmethod
    def _with_baselines(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        over_groups = [name for name in names if checked_objective(name).sampler == "balanced"]
        wanted = {"erm", *names, *(["balanced"] if over_groups else [])}
        return tuple(name for name in OBJECTIVES if name in wanted)

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        for name, values in self.__pydantic_extra__.items():
            if name not in PARAMETERS:
                raise unknown("training key", name, [*type(self).model_fields, *PARAMETERS])
            if not [checked_value(name, value) for value in values]:
                raise UserError(f"{name} needs at least one value.")
        grids = (OBJECTIVES[name].parameters for name in self.objectives)
        settings = sum(prod(len(self.values(name)) for name in grid) for grid in grids)
        within_limit(settings * self.seeds, MAX_MODELS, "models", "Use fewer values or seeds.")
        return self

    def values(self, parameter: str) -> tuple[float, ...]:
        return tuple(sorted(set(self.__pydantic_extra__.get(parameter, PARAMETERS[parameter].default))))

    @property
    def parameters(self) -> dict[str, tuple[float, ...]]:
        """Those that the objectives use, with their values."""
        used = {name for objective in self.objectives for name in OBJECTIVES[objective].parameters}
        return {name: self.values(name) for name in PARAMETERS if name in used}

    @property
    def settings(self) -> list[Setting]:
        return [
            Setting(name, values)
            for name in self.objectives
            for values in product(*map(self.values, OBJECTIVES[name].parameters))
        ]


class Experiment(Section):
    data: Data
    groups: Groups = Groups()
    split: Split = Split()
    training: Training = Training()

    @classmethod
    def from_dict(cls, keys: dict[str, Any]) -> "Experiment":
        """From the keys of an experiment file."""
        keys = dict(keys)
        if "preset" in keys:
            return preset(str(keys.pop("preset"))).experiment.changed(**keys)
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            raise UserError(_explained(error)) from None

    @classmethod
    def from_toml(cls, content: bytes) -> "Experiment":
        within_limit(len(content), MAX_FILE_BYTES, "bytes in the experiment file")
        try:
            keys = tomllib.loads(content.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise UserError(f"The experiment file is not valid TOML in UTF-8: {error}.") from None
        return cls.from_dict(keys)

    def changed(self, /, **sections: Any) -> "Experiment":
        """A copy with some keys replaced: `changed(training={"seeds": 3})`. None restores a default.

        A key that makes others meaningless drops them: new groups drop the held-out groups, for example.
        """
        for section, keys in sections.items():
            if not isinstance(keys, dict):
                raise UserError(f"{section!r} is not a section of an experiment: {', '.join(SECTIONS)}.")
        after = drop_outdated(self.to_dict(), sections)
        for section, keys in sections.items():
            merged = after.get(section, {}) | keys
            after[section] = {key: value for key, value in merged.items() if value is not None}
        return self.from_dict(after)

    def pinned(self) -> "Experiment":
        """With the values of the parameters in use written out, so that a later default cannot change them."""
        return self.changed(training=dict.fromkeys(PARAMETERS) | self.training.parameters)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())

    def differences(self, other: "Experiment") -> dict[str, tuple[object, object]]:
        """The keys whose values differ, as `section.key`."""
        ours, theirs = self._flat(), other._flat()
        return {key: (value, theirs[key]) for key, value in ours.items() if value != theirs[key]}

    def _flat(self) -> dict[str, object]:
        sections = self.model_dump(mode="json")
        sections["training"] |= {name: list(self.training.values(name)) for name in PARAMETERS}
        return {f"{name}.{key}": value for name, keys in sections.items() for key, value in keys.items()}


SECTIONS = tuple(Experiment.model_fields)


def _explained(error: ValidationError) -> str:
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), UserError):
        return str(cause)
    key = ".".join(map(str, first["loc"][:2]))
    if first["type"] == "missing" and len(first["loc"]) <= 2:
        return f"The experiment needs {'data.source' if key == 'data' else key}, or a preset."
    if first["type"] == "extra_forbidden":
        return f"An experiment has no key {'.'.join(map(str, first['loc']))!r}."
    return f"{key} cannot be {first['input']!r:.80}. {first['msg']}."


class Preset(Section):
    title: str
    about: str
    experiment: Experiment


@cache
def presets() -> dict[str, Preset]:
    entries = tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))
    return {
        name: Preset(title=keys.pop("title"), about=keys.pop("about"), experiment=Experiment.from_dict(keys))
        for name, keys in entries.items()
    }


def preset(name: str) -> Preset:
    if name not in presets():
        raise unknown("preset", name, presets())
    return presets()[name]
