"""Both papers' tables, as the Papers page shows them. The papers' own recipes take hours without a GPU."""

from dro.runs.api import wait_for
from dro.runs.submission import submit
from dro.runs.views import papers
from dro.runs.views.results import results_of


def finished(experiment, **options):
    wait_for(run := submit(experiment, **options))
    return results_of(run)


def diagnosis(recipe):
    for oracle in (False, True):
        results = finished(papers.diagnosis_experiment(recipe), oracle=oracle)
        claims = papers.diagnosis_claims(results).to_csv(sep="|", index=False)
        took = f"{results.run.summary['train_seconds']:.0f} s on the {results.run.plan.device_name}"
        yield (
            f"Diagnosis paper, {recipe} recipe{', oracle' * oracle}",
            f"{took}\n{papers.diagnosis_table(results).to_csv(sep='|')}{claims}",
        )


def graph(recipe):
    keys = dict.fromkeys(key for table in papers.GRAPH_TABLES.values() for key in table)
    runs = {key: finished(papers.graph_experiment(*key, recipe)) for key in keys}
    for number in papers.GRAPH_TABLES:
        yield f"Graph paper, Table {number}, {recipe} recipe", f"\n{papers.graph_table(number, runs).to_csv(sep='|')}"
    yield (
        f"{sum(results.run.summary['train_seconds'] for results in runs.values()):.0f} s in all",
        papers.graph_sentence(runs),
    )


def our_recipe():
    yield from (*diagnosis("default"), *graph("default"))


def their_recipes():
    yield from diagnosis("paper")
    yield from graph("paper")


def measure():
    yield from our_recipe()
    yield from their_recipes()
