"""An experiment made concrete: its table, groups, folds and graph, checked and ready to train."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from dro.data.encoding import estimate_width
from dro.data.formats import check_input_count
from dro.data.guesses import list_notes
from dro.data.inputs import Array
from dro.data.kinds import kind_of
from dro.data.source import Map, Windows
from dro.data.table import Table, column, load_table, truth_of
from dro.errors import UserError, within_limit
from dro.experiment import MAX_MODELS, Experiment, Groups, Metric, Split
from dro.groups import graphs
from dro.groups.clusters import by_clusters
from dro.groups.graphs import Graph
from dro.groups.grouping import Grouping, by_columns, by_rule, rule_words, uses_target
from dro.groups.priors import Prior, prior_of
from dro.groups.splits import Role, assign_roles, held_out_groups
from dro.objectives.catalogue import OBJECTIVES, obstacle

DEFAULT_CLUSTERS = 4
RARE_OUTCOME = 0.2
_GROUPING = {"by", "bands", "rule", "pool_below", "clusters", "cluster_on", "scaled"}


@dataclass(frozen=True, eq=False)
class Study:
    """Each part is worked out when first asked for, and cached on what it depends on."""

    experiment: Experiment

    @cached_property
    def table(self) -> Table:
        return load_table(self.experiment.data)

    @cached_property
    def grouping(self) -> Grouping:
        return _grouping(self.table, Groups.model_validate(self.experiment.groups.model_dump(include=_GROUPING)))

    @cached_property
    def roles(self) -> Array:
        return _roles(self.table, self.grouping, self.experiment.split)

    @cached_property
    def sides(self) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """For each fold, the groups that train and the groups that are held out whole."""
        held = held_out_groups(self.experiment.split, self.grouping.names) or [[]] * len(self.roles)
        training = (np.flatnonzero(np.bincount(self.grouping.ids[fold == Role.TRAIN])) for fold in self.roles)
        return [(tuple(train.tolist()), tuple(test)) for train, test in zip(training, held, strict=True)]

    @property
    def own_map(self) -> Map | None:
        """The data set's graph, if the groups are the ones that it links."""
        own = self.table.source.map
        return own if own and self.experiment.groups.by == (own.column,) else None

    @cached_property
    def graph(self) -> Graph:
        groups, names = self.experiment.groups, self.grouping.names
        if (given := given_graph(names, groups, self.own_map)) is not None:
            return given
        return _learned(self.table, self.grouping, groups.neighbours)

    @property
    def uses_graph(self) -> bool:
        """Whether the run keeps a graph: one is needed, or the user or the data set gives one."""
        needed = any(OBJECTIVES[name].needs_prior for name in self.experiment.training.objectives)
        return needed or self.experiment.groups.edges is not None or self.own_map is not None

    def prior(self, fold: int) -> Prior:
        return prior_of(self.graph, *self.sides[fold], self.experiment.groups)

    @cached_property
    def metric(self) -> Metric:
        wanted, classes = self.experiment.training.metric, self.table.classes
        if wanted and wanted not in metrics_for(len(classes)):
            raise UserError(
                f"The metric {wanted!r} does not suit this outcome. Choose from {metrics_for(len(classes))}."
            )
        if wanted or len(classes) != 2:
            return wanted or metrics_for(len(classes))[0]
        labels = truth_of(self.table.frame, self.table.targets)[self.roles[0] != Role.TEST]
        is_rare = min(labels.mean(), 1 - labels.mean()) < RARE_OUTCOME
        return "balanced_accuracy" if is_rare and self._has_mixed_group and not self.uses_target else "accuracy"

    @property
    def uses_target(self) -> bool:
        return uses_target(self.experiment.groups, self.table.outcome_columns)

    @cached_property
    def _has_mixed_group(self) -> bool:
        """Whether some group holds two classes among the first fold's training and validation rows."""
        row_mask = self.roles[0] != Role.TEST
        labels, ids = truth_of(self.table.frame, self.table.targets)[row_mask], self.grouping.ids[row_mask]
        last_labels = np.zeros(len(self.grouping.names), labels.dtype)
        last_labels[ids] = labels
        return bool((labels != last_labels[ids]).any())

    @cached_property
    def width(self) -> int:
        """About how many inputs the encoding will have."""
        return _estimate_width(self.table)

    def obstacle(self, objective: str) -> str | None:
        return obstacle(objective, training_groups=min(len(train) for train, _ in self.sides))

    @property
    def notes(self) -> list[str]:
        return list_notes(self.experiment.data, self.table.source, self.table) + self.split_notes

    @cached_property
    def split_notes(self) -> list[str]:
        """The notes on the groups and the split."""
        notes = list(self.grouping.notes)
        if unused := np.count_nonzero((self.roles == Role.UNUSED).all(0)):
            why = (
                "they overlap others or are not test windows"
                if self.table.source.windows
                else "their patient is tested"
            )
            notes.append(f"Rows not used because {why}: {unused:,}.")
        if self.table.classes:
            labels = truth_of(self.table.frame, self.table.targets)
            unseen = set().union(*(np.setdiff1d(labels[f == Role.TEST], labels[f == Role.TRAIN]) for f in self.roles))
            if unseen:
                names = ", ".join(repr(self.table.classes[n]) for n in sorted(unseen)[:6])
                notes.append(
                    f"Some test rows have a class that their model never trained on, so it gets them wrong: {names}."
                )
        return notes

    def check(self) -> None:
        """Raise whatever would stop training."""
        training = self.experiment.training
        models = len(training.settings) * training.seeds * len(self.roles)
        within_limit(models, MAX_MODELS, "models over all folds", "Use fewer values, seeds or folds.")
        check_input_count(self.width)
        for name in reversed(training.objectives):
            if reason := self.obstacle(name):
                raise UserError(reason)
        if training.recipe == "paper" and not self.table.source.paper_recipe:
            raise UserError("This data set has no paper recipe. Use the default recipe.")
        if self.experiment.data.label_noise and self.uses_target:
            raise UserError("Groups that include the outcome would reveal the labels that label_noise corrupts.")
        needs_mixed_group = self.metric in ("auroc", "balanced_accuracy") and training.selection == "worst_group"
        if needs_mixed_group and not self._has_mixed_group:
            raise UserError(f"Each group holds one outcome, so none has a {self.metric!r}. Score by accuracy.")
        _ = self.metric, self.uses_graph and self.graph


@lru_cache(8)
def _study(experiment: Experiment, table: Table) -> Study:
    return Study(experiment)


def study_of(experiment: Experiment) -> Study:
    """The same study for as long as the experiment and its files stay the same."""
    edges = experiment.groups.edges
    if isinstance(edges, str):
        experiment = experiment.changed(groups={"edges": graphs.read_edges(Path(edges))})
    return _study(experiment, load_table(experiment.data))


def metrics_for(classes: int) -> list[Metric]:
    """The scores that suit an outcome, the usual one first. Regression has no classes."""
    if classes == 2:
        return ["accuracy", "balanced_accuracy", "auroc", "sensitivity"]
    return ["accuracy", "balanced_accuracy"] if classes else ["mse"]


def given_graph(names: tuple[str, ...], groups: Groups, own: Map | None) -> Graph | None:
    """The user's edges, or else the data set's own unless a learned graph is asked for."""
    positions = own.positions if own and set(names) <= set(own.positions) else {}
    if isinstance(groups.edges, tuple):
        return Graph(names, graphs.from_names(names, groups.edges), "Your own edge list.", positions)
    if own and not groups.neighbours:
        known = set(names)
        edges = graphs.from_names(names, (edge for edge in own.edges if known.issuperset(edge)))
        return Graph(names, edges, "The data set's own graph.", positions)
    return None


def cluster_columns(table: Table, groups: Groups) -> tuple[str, ...]:
    for name in groups.cluster_on:
        if name in table.targets:
            raise UserError(f"Domains are found from inputs, never from the outcome {name!r}.")
        if kind_of(column(table.frame, name)) == "text":
            raise UserError(f"{name!r} is free text, so domains cannot be found from it.")
    return tuple(dict.fromkeys(groups.cluster_on)) or table.features


@lru_cache(8)
def _grouping(table: Table, groups: Groups) -> Grouping:
    if groups.rule:
        grouping = by_rule(table.frame, groups.rule)
        if not grouping.sizes.all():
            raise UserError(f"The rule {rule_words(groups.rule)!r} must hold for some rows and not for others.")
        return grouping
    if groups.by:
        return by_columns(table.frame, groups.by, groups.bands, groups.pool_below)
    count = groups.clusters or DEFAULT_CLUSTERS
    return by_clusters(table.frame, cluster_columns(table, groups), count, scaled=groups.scaled)


@lru_cache(4)
def _roles(table: Table, grouping: Grouping, split: Split) -> Array:
    windows, rows = table.source.windows, table.frame.index
    return assign_roles(
        split,
        grouping,
        truth_of(table.frame, table.targets) if table.classes else None,
        table.patient_indices,
        windows and Windows(windows.train[rows], windows.validation[rows], windows.test[rows]),
    )


@lru_cache(4)
def _estimate_width(table: Table) -> int:
    return sum(estimate_width(table.frame[name]) for name in table.features)


@lru_cache(4)
def _learned(table: Table, grouping: Grouping, neighbours: int | None) -> Graph:
    return graphs.learned(table.frame, table.features, grouping, neighbours)
