"""What `dro run` and `dro inspect` print without `--json`."""

from typing import Any

MAX_LISTED_INPUT_COUNT = 60
MAX_LISTED_VALUE_COUNT = 6


def format_summary(summary: dict[str, Any]) -> str:
    def format_score(value: float | None) -> str:
        return f"{'undefined' if value is None else format(value, '.4g' if summary['metric'] == 'mse' else '.3f'):>12}"

    lines = [
        f"Run {summary['run']}: {summary['models']} models on {summary['device']} in {summary['train_seconds']:.1f} s",
        f"{summary['metric']:<20}{'overall':>12}{'group mean':>12}{'worst group':>12}  setting",
    ]
    for entry in summary["chosen"] + summary.get("references", []):
        scores = "".join(format_score(entry[key]) for key in ("overall", "group_mean", "worst_group"))
        lines.append(f"{entry.get('objective') or entry['model']:<20}{scores}  {entry['setting']}".rstrip())
    lines += ["", summary["failure_verdict"], summary["verdict"], ""]
    lines += _format_inputs(summary["inputs"], summary["importance"])
    return "\n".join([*lines, *summary["notes"], summary["credit"]]).rstrip()


def format_inspection(report: dict[str, Any]) -> str:
    width = min(40, max(map(len, report["columns"])))
    lines = [f"{report['rows']:,} rows", f"{'column':<{width}}  {'type':<8}  {'missing':>9}  values"]
    for name, column in report["columns"].items():
        values = _join_names(column.get("values", []), MAX_LISTED_VALUE_COUNT)
        if column.get("min") is not None:
            values = " to ".join(format(column[key], "" if column["type"] == "date" else "g") for key in ("min", "max"))
        lines.append(f"{name:<{width}}  {column['type']:<8}  {column['missing']:>9,}  {values}".rstrip())
    inputs = _format_inputs(report["inputs"], {}) if report["inputs"] else ["Add --target to see the inputs."]
    return "\n".join([*lines, "", *inputs, *report["notes"]])


def _format_inputs(inputs: dict[str, Any], importance: dict[str, float]) -> list[str]:
    names = [f"{name} {share:.0%}" for name, share in importance.items()] or inputs["features"]
    lines = [f"Inputs{', by importance to ERM' if importance else ''}: {_join_names(names, MAX_LISTED_INPUT_COUNT)}."]
    lines += [f"Excluded: {name} ({reason})." for name, reason in inputs["excluded"].items()][:MAX_LISTED_INPUT_COUNT]
    if (hidden_count := len(inputs["excluded"]) - MAX_LISTED_INPUT_COUNT) > 0:
        lines.append(f"Excluded: {hidden_count:,} more, which --json lists.")
    if inputs["positive"]:
        lines.append(f"Positive class: {inputs['positive']}.")
    return lines


def _join_names(names: list[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
