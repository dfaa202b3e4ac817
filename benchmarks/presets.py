"""Every preset that is downloaded, as `dro run` gives it, with the calibration of the probabilities shown."""

import dro
from dro.data.catalogue import DATASETS
from dro.evaluation import narrative, tables
from dro.evaluation.calibration import calibration_error
from dro.experiment import presets
from dro.runs.store import find_run
from dro.runs.views.comparisons import compare
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import results_of


def measure():
    for name, preset in presets().items():
        if DATASETS[preset.experiment.data.source].missing:
            yield name, "not downloaded"
            continue
        summary = dro.run(name, references=True)
        results = results_of(find_run(summary["run"]))
        comparison = compare(results, references=True)
        lines = [
            summary["failure_verdict"],
            summary["verdict"],
            narrative.describe_threshold_baseline(comparison),
            tables.methods_table(comparison).to_csv(sep="|", index=False),
        ]
        for objective in ("erm", results.best_robust) if results.material.classes else ():
            answers = predictor_of(results, objective).answers
            lines.append(
                f"Expected calibration error, {objective}: {calibration_error(answers.claimed, answers.happened):.4f}"
            )
        yield f"\n{name}, {summary['rows']['test']:,} test rows", "\n".join(filter(None, lines))
