"""Reading runs that earlier formats stored. Migration happens in memory, so the files stay as they were."""

from typing import Any


def migrate_record(keys: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a `run.json` with the keys of the current format."""
    if keys["format"] == 1:
        by = keys["experiment"]["groups"]["by"]
        return keys | {
            "excluded": None,
            "units": {},
            # Format 1 selected the best setting outright, and its stored calibration belongs to that setting.
            "selection_tolerance": 0.0,
            "calibration_inputs": by if keys["targets"][0] in by else [],
        }
    return keys
