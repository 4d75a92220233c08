"""What earlier releases stored, brought up to today's records."""

from typing import Any


def upgrade_comparison(record: dict[str, Any]) -> None:
    """Release 0.1.0 told of a tune's fixed parameters only in its `differences`, as "name fixed at value"."""
    for tune in record["tunes"].values():
        if "fixed" not in tune:
            parts = (text.rpartition(" fixed at ") for text in tune.get("differences", []))
            tune["fixed"] = {name: float(value) for name, found, value in parts if found}
