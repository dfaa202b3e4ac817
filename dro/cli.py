"""The `dro` command."""

import json
import os
import sys
import threading
import time
import webbrowser
from codecs import BOM_UTF8
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import psutil
import typer

from dro import access
from dro.data.catalogue import DATASETS
from dro.errors import UserError, unknown
from dro.experiment import presets
from dro.figures.terminal import format_inspection, format_summary
from dro.files import replacing, saving
from dro.runs import api
from dro.runs.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer(
    help="See whom a model fails, and whether robust training helps them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@commands.command()
def app(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser window.")] = True,
) -> None:
    """Start the dashboard, for this user on this machine only."""
    from streamlit.web import cli

    package = Path(__file__).parent
    script = next(path for path in (package / "dashboard/app.py", package.parent / "app.py") if path.exists())
    # As flags too, since the environment would outrank the config file.
    flags = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    flags += ["--server.headless=true", "--logger.hideWelcomeMessage=true"]
    if port:
        flags.append(f"--server.port={port}")
    threading.Thread(target=_announce_link, args=(browser,), daemon=True).start()
    cli.main(["run", str(script), *flags], prog_name="dro app")


def _announce_link(open_browser: bool) -> None:
    """Print the link with the access token once the server listens, on whichever port it chose."""
    process = psutil.Process()
    while not (ports := [each.laddr.port for each in process.net_connections() if each.status == psutil.CONN_LISTEN]):
        time.sleep(0.05)
    print(f"DRO Workbench is at http://localhost:{ports[0]}/?token={access.ACCESS_TOKEN}", flush=True)
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ)
    if open_browser and has_display:
        webbrowser.open(f"http://localhost:{ports[0]}/?token={access.create_single_use_token()}")


@commands.command()
def fetch(
    name: Annotated[str | None, typer.Argument(help="A data set or preset. Default: all but ddxplus-full.")] = None,
) -> None:
    """Download built-in data sets for offline use."""
    from dro.data import downloads

    sources = {key: key for key in DATASETS} | {key: preset.experiment.data.source for key, preset in presets().items()}
    if name is not None and name not in sources:
        raise unknown("data set or preset", name, sources)
    failures = []
    for source in [sources[name]] if name else [key for key in DATASETS if not DATASETS[key].large]:
        try:
            for file in DATASETS[source].missing:
                downloads.fetch(file)
            print(f"{source}: ready")
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n".join(failures))


@commands.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A table, or an experiment file.")],
    target: Annotated[list[str] | None, typer.Option(help="The outcome column, to list the inputs too.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show how a file is read, and every guess about it, without training."""
    from dro.data import inspection

    report = inspection.inspect(api.load_experiment(file).data if file.suffix == ".toml" else file, target)
    print(json.dumps(report) if as_json else format_inspection(report))


@commands.command()
def run(
    preset_or_file: Annotated[str, typer.Argument(help="A preset's name or an experiment file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as one JSON object.")] = False,
    references: Annotated[bool, typer.Option("--references", help="Also wait for the reference models.")] = False,
    scheduler: Annotated[str | None, typer.Option(help="Train on the Dask cluster at this address.")] = None,
) -> None:
    """Train an experiment and print its results."""
    shown = [-1]

    def report(progress: Progress) -> None:
        if (tenth := int(10 * progress.done)) > shown[0]:
            shown[0] = tenth
            left = "" if progress.seconds_left is None else f", about {progress.seconds_left:.0f} s left"
            print(f"Training: {progress.done:.0%}{left}", file=sys.stderr)

    summary = api.run(preset_or_file, scheduler=scheduler, references=references, on_progress=report)
    print(json.dumps(summary) if as_json else format_summary(summary))


@commands.command()
def predict(
    run: Annotated[str, typer.Argument(help="A finished run's id or name.")],
    file: Annotated[Path, typer.Argument(help="A table with the run's inputs.")],
    objective: Annotated[str | None, typer.Option(help="Default: the best on validation rows.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the CSV here, not to standard output.")] = None,
) -> None:
    """Score a new file with a stored model."""
    from dro.figures.text import safe_csv

    if out and out.exists() and file.exists() and out.samefile(file):
        raise UserError(f"--out would overwrite the input {str(file)!r}. Choose another name.")
    scored = api.score_with_run(run, file, objective)
    for note in scored.notes:
        print(note, file=sys.stderr)
    if out is None:
        sys.stdout.buffer.write(safe_csv(scored.frame))
    else:
        _write_table(scored.frame, out)


@commands.command()
def export(
    run: Annotated[str, typer.Argument(help="A finished run's id or name.")],
    predictions: Annotated[Path | None, typer.Option(help="Write every objective's held-out rows here.")] = None,
    template: Annotated[Path | None, typer.Option(help="Write the header that `dro predict` needs here.")] = None,
) -> None:
    """Write a run's tables, as Parquet if the name ends in .parquet and otherwise as CSV."""
    from dro.runs.views.export import build_prediction_table
    from dro.runs.views.scoring import build_template

    if predictions is None and template is None:
        raise UserError("Name what to export: --predictions FILE or --template FILE.")
    results = api.load_results(run)
    if predictions:
        _write_table(build_prediction_table(results), predictions)
    if template:
        _write_table(build_template(results), template)


def _write_table(table: "pd.DataFrame", path: Path) -> None:
    from dro.figures.text import safe_csv
    from dro.runs.arrays import to_parquet_bytes

    content = to_parquet_bytes(table) if path.suffix.lower() == ".parquet" else BOM_UTF8 + safe_csv(table)
    with saving(), replacing(path.absolute()) as temporary_path:
        temporary_path.write_bytes(content)


def main() -> None:
    """A mistake in the input exits with 2, and a failed run with 1."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        commands(prog_name="dro")
    except (UserError, api.RunFailedError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)


if __name__ == "__main__":
    main()
