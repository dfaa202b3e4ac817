"""scikit-learn estimators over the same trainer. They train in the calling process and store nothing."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, check_X_y, column_or_1d, validate_data

from dro.data.copies import find_copies, hash_rows
from dro.data.dtypes import convert_column, infer_kind
from dro.data.formats import MAX_CLASSES
from dro.data.inputs import Array
from dro.errors import UserError, within_limit
from dro.experiment import Experiment, Groups, Training
from dro.groups import graphs
from dro.groups.grouping import Grouping
from dro.groups.priors import prior_of
from dro.groups.splits import Dealer, Role
from dro.objectives.catalogue import OBJECTIVES, checked_objective, checked_setting, obstacle
from dro.runs.problems import Material
from dro.training.devices import resolve
from dro.training.layers import mean_outputs
from dro.training.loop import train
from dro.training.problem import Model, weights_of

_OUTCOME = "outcome"
VALIDATION_SHARE = 0.2
MAX_MEAN_REPEAT_COUNT = 10
"""Sample weights with a larger mean, or that are not whole, are scaled to this mean."""


class _Robust(BaseEstimator):  # type: ignore[misc]
    """A small network, trained with one objective of the catalogue on the default recipe.

    `alpha`, `eps` and `tau` apply where the objective has them, and `params` holds any other parameter. A fifth
    of the rows is kept back to choose the checkpoint. Columns of a data frame that are neither numbers nor dates are
    categories; missing values are allowed. `sample_weight` repeats each row in proportion to its weight.
    """

    def __init__(
        self,
        objective: str = "cvar",
        *,
        alpha: float = 0.7,
        eps: float = 0.01,
        tau: float = 0.05,
        params: dict[str, float] | None = None,
        hidden: tuple[int, ...] | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.objective, self.alpha, self.eps, self.tau, self.params = objective, alpha, eps, tau, params
        self.hidden, self.epochs, self.batch_size, self.learning_rate = (hidden, epochs, batch_size, learning_rate)
        self.device, self.random_state = device, random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, frame: pd.DataFrame, outcomes: pd.DataFrame, groups: Any, sample_weight: Any) -> Self:
        own = {
            name: getattr(self, name) for name in checked_objective(self.objective).parameters if hasattr(self, name)
        }
        setting = checked_setting(self.objective, own | (self.params or {}))
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        seed, features, grouping = int(seed), tuple(frame.columns), _build_grouping(groups, frame)
        table = pd.concat([frame, outcomes], axis=1)
        row_indices = _resample_rows(table, sample_weight)
        table, grouping = table.iloc[row_indices].reset_index(drop=True), grouping.of(row_indices)
        classes = table[_OUTCOME].cat.codes.to_numpy() if isinstance(self, RobustClassifier) else None
        strata = grouping.ids if classes is None else grouping.ids * MAX_CLASSES + classes
        copies = find_copies(table)
        unit_count = len(table) if copies is None else copies.max() + 1
        if unit_count < 2:
            raise UserError("Training needs at least two distinct rows with weight, and there is 1 sample.")
        checked = Dealer(strata, copies, seed).share(np.ones(len(table), bool), max(VALIDATION_SHARE, 1 / unit_count))
        training_groups = tuple(np.unique(grouping.ids[~checked]).tolist())
        if reason := obstacle(self.objective, training_groups=len(training_groups)):
            raise UserError(f"{reason} Pass `groups` to fit.")
        priors = None
        if OBJECTIVES[self.objective].needs_prior:
            priors = prior_of(graphs.learned(table, features, grouping), training_groups, (), Groups()).weights[None]
        material = Material(
            table,
            features,
            tuple(outcomes.columns),
            grouping.ids,
            np.where(checked, Role.VALIDATION, Role.TRAIN)[None],
            self._training(),
            "mse" if classes is None else "accuracy",
            priors,
            patients=copies,
        )
        encoder = material.fit_encoding(0)
        trained = train(material.problem(0, encoder), [Model(setting, seed)], resolve(self.device)[0])
        if trained["diverged"].any():
            raise UserError("Training diverged. Lower the learning rate or the penalty's weight.")
        self.encoding_ = encoder
        self.weights_ = weights_of(trained)
        return self

    def _training(self) -> Training:
        keys = {name: getattr(self, name) for name in ("hidden", "epochs", "batch_size", "learning_rate", "device")}
        return Experiment.from_dict({"data": {"source": ""}, "training": keys}).training

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Columns are known by position, as everywhere in scikit-learn."""
        if not isinstance(X, pd.DataFrame):
            numbers = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
            return pd.DataFrame(numbers).rename(columns=str)
        validate_data(self, X, reset=reset, skip_check_array=True)
        columns = {str(index): column for index, (_, column) in enumerate(X.items())}
        if reset:
            kinds = {name: infer_kind(column) for name, column in columns.items()}
        else:
            kinds = {column.name: column.kind for column in self.encoding_.columns}
        return pd.DataFrame({name: convert_column(column, kinds[name]) for name, column in columns.items()})

    def _outputs(self, X: Any) -> tuple[pd.DataFrame, Array]:
        check_is_fitted(self, "weights_")
        frame = self._frame(X, reset=False)
        inputs, weights = self.encoding_.inputs(frame), {n: w.astype(float) for n, w in self.weights_.items()}
        # In float64, a row's prediction does not depend on which other rows come with it.
        return frame, mean_outputs(weights, inputs, softmax=isinstance(self, RobustClassifier))


class RobustClassifier(ClassifierMixin, _Robust):  # type: ignore[misc]
    __doc__ = _Robust.__doc__

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        frame = self._frame(X, reset=True)
        _, y = check_X_y(np.zeros((len(frame), 1)), y, estimator=self)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        within_limit(len(self.classes_), MAX_CLASSES, "classes")
        if len(self.classes_) < 2:
            raise UserError("Training needs at least two classes, and y has only one class.")
        labels = pd.Categorical.from_codes(codes, [str(number) for number in range(len(self.classes_))])
        return self._fit(frame, pd.DataFrame({_OUTCOME: labels}), groups, sample_weight)

    def predict_proba(self, X: Any) -> Array:
        """The network's own output. Robust training distorts it: calibrate it before reading it as a risk."""
        return self._outputs(X)[1]

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(1)
        predictions: Array = self.classes_[likeliest]
        return predictions


class RobustRegressor(MultiOutputMixin, RegressorMixin, _Robust):  # type: ignore[misc]
    __doc__ = _Robust.__doc__

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        frame = self._frame(X, reset=True)
        _, y = check_X_y(np.zeros((len(frame), 1)), y, multi_output=True, y_numeric=True, estimator=self)
        self.output_shape_ = y.shape[1:]
        return self._fit(
            frame, pd.DataFrame(y.reshape(len(y), -1), dtype=float).add_prefix(_OUTCOME), groups, sample_weight
        )

    def predict(self, X: Any) -> Array:
        frame, outputs = self._outputs(X)
        shift, scale = self.encoding_.outcome_scale(frame)
        predictions: Array = (outputs * scale + shift).reshape(len(frame), *self.output_shape_)
        return predictions


def _build_grouping(groups: Any, frame: pd.DataFrame) -> Grouping:
    """Several columns of `groups` are intersected."""
    groups = np.zeros(len(frame)) if groups is None else groups
    check_consistent_length(frame, groups)
    columns = pd.DataFrame(groups).rename(columns=str)
    ids = columns.groupby(list(columns.columns), dropna=False, sort=False).ngroup().to_numpy()
    return Grouping(ids, tuple(map(str, range(ids.max() + 1))))


def _resample_rows(table: pd.DataFrame, sample_weight: Any) -> Array:
    """Return row indices, each repeated in proportion to its weight, in an order that the rows' values decide."""
    order = np.argsort(hash_rows(table), kind="stable")
    if sample_weight is None:
        return order
    weights = column_or_1d(sample_weight, dtype=float)
    check_consistent_length(table, weights)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise UserError("sample_weight must be finite and not negative, and must not be zero for every row.")
    if (weights % 1).any() or weights.mean() > MAX_MEAN_REPEAT_COUNT:
        weights = weights * (MAX_MEAN_REPEAT_COUNT / weights.mean())
    # Rounding the running total keeps every stretch of rows within one repeat of its weight.
    return np.repeat(order, np.diff(weights[order].cumsum().round(), prepend=0).astype(np.intp))
