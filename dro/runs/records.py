"""What a run's JSON files hold. docs/storage.md describes the format."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from dro.experiment import Experiment, Metric, Section
from dro.objectives.catalogue import Setting

FORMAT = 2
ALIASES = "aliases.json"
PROBABILITIES = "probabilities.safetensors"
REFERENCES = "references.safetensors"


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    FAILED = "failed"


@dataclass(frozen=True)
class Status:
    state: State
    cause: str = ""
    started: float = 0.0
    """When the first stack of this attempt started."""
    done_before: float = 0.0
    """The share that earlier attempts had done."""

    @property
    def active(self) -> bool:
        return self.state in (State.QUEUED, State.RUNNING)


class StoredGraph(Section):
    edges: tuple[tuple[int, int], ...]
    origin: str
    priors: tuple[tuple[float, ...], ...]
    """For each fold, each group's weight."""


class Record(Section):
    """Everything that is settled when a run is submitted."""

    format: int = FORMAT
    experiment: Experiment
    versions: dict[str, str]
    table: str
    rows_read: int
    targets: tuple[str, ...]
    features: tuple[str, ...]
    excluded: dict[str, str] | None
    """The reason for each column that is neither an input nor an outcome. Format 1 did not store it."""
    calibration_inputs: tuple[str, ...]
    """The inputs that the calibration's class shifts depend on."""
    patient: str | None
    classes: tuple[str, ...]
    metric: Metric
    groups: tuple[str, ...]
    folds: int
    graph: StoredGraph | None
    notes: tuple[str, ...]
    nature: str
    credit: str
    paper_recipe: str | None
    series: bool
    habits: dict[str, str | bool]
    units: dict[str, str]
    """By the file's column name, the unit that its numbers were written with."""
    selection_tolerance: float
    """A simpler setting or method is selected if it is within this many standard errors of the best on validation."""
    oracle: bool = False
    """Checkpoints and settings were chosen on test rows, to reproduce a paper's protocol."""
    scheduler: str | None = None

    @property
    def models(self) -> int:
        training = self.experiment.training
        return len(training.settings) * training.seeds * self.folds


class PlannedStack(Section):
    fold: int
    settings: tuple[Setting, ...]
    seeds: tuple[int, ...]


class Plan(Section):
    """Everything that is settled when training starts. A resumed run keeps to it."""

    device: str
    device_name: str
    steps: tuple[int, ...]
    encodings: tuple[dict[str, Any], ...]
    notes: tuple[str, ...]
    stacks: tuple[PlannedStack, ...]
