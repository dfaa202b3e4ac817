"""Is ERM a competent baseline? Its held-out AUROC against a tuned logistic regression on the same folds.

scikit-learn does the rival's encoding and all the counting, from the exported predictions.
"""

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import dro
from benchmarks.real_tables import list_real_experiments
from dro.groups.splits import Role
from dro.runs.api import load_results
from dro.runs.views.export import build_prediction_table


def predict_with_logistic_regression(results):
    """Return the test rows' probabilities. Each fold tunes C by cross-validation in its other rows."""
    material = results.material
    inputs, probabilities = material.frame[list(material.features)], []
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    pipeline = make_pipeline(encoder, LogisticRegression(max_iter=1_000))
    for roles in material.roles:
        row_mask = np.isin(roles, (Role.TRAIN, Role.VALIDATION))
        search = GridSearchCV(pipeline, {"logisticregression__C": np.logspace(-3, 1, 5)}, scoring="neg_log_loss")
        search.fit(inputs[row_mask], material.truth[row_mask])
        probabilities.append(search.predict_proba(inputs[roles == Role.TEST])[:, 1])
    return np.concatenate(probabilities)


def measure():
    for name, experiment in list_real_experiments().items():
        results = load_results(dro.run(experiment.changed(training={"references": False}))["run"])
        erm = build_prediction_table(results).query("method == 'mlp/erm'")
        labels, rival = erm["y_true"] == results.material.classes[1], predict_with_logistic_regression(results)
        yield (
            name,
            f"AUROC {roc_auc_score(labels, erm['score']):.3f} against {roc_auc_score(results.truth, rival):.3f}; "
            f"log loss {log_loss(labels, erm['score']):.3f} against {log_loss(results.truth, rival):.3f}",
        )
