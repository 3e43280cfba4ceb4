"""Checks the dashboards against Grafana's schema, as its Foundation SDK has it.

Run it with `pip install grafana-foundation-sdk && python dashboards/check.py`.

The SDK drops what the schema lacks, so whatever is lost by reading and writing a dashboard is an error.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.cog.runtime import panelcfg_config
from grafana_foundation_sdk.models.dashboard import Dashboard


def lost(written: object, kept: object, path: str) -> Iterator[str]:
    """Yields the paths at which `kept` lacks something that `written` has."""
    if isinstance(written, dict) and isinstance(kept, dict):
        for key, value in written.items():
            yield from lost(value, kept.get(key), f"{path}.{key}")
    elif isinstance(written, list) and isinstance(kept, list) and len(written) == len(kept):
        for index, (value, other) in enumerate(zip(written, kept)):
            yield from lost(value, other, f"{path}[{index}]")
    elif written != kept:
        yield path


def faults(file: Path) -> Iterator[str]:
    written = json.loads(file.read_text(encoding="utf-8"))
    kept = json.loads(JSONEncoder().encode(Dashboard.from_json(written)))
    for path in lost(written, kept, file.name):
        yield f"{path} is not in the schema"
    for panel in written["panels"]:
        if panelcfg_config(panel["type"]) is None:
            yield f"{file.name}: {panel['type']} is not a type of panel"


def main() -> int:
    register_default_plugins()
    files = sorted(Path(__file__).parent.glob("*.json"))
    found = [fault for file in files for fault in faults(file)]
    print("\n".join(found) or f"{len(files)} dashboards fit the schema")
    return 1 if found or not files else 0


if __name__ == "__main__":
    sys.exit(main())
