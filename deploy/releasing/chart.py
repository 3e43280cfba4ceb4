"""The chart and the plain manifests, with the release's image as their default."""

from __future__ import annotations

import re
import shutil
import tempfile
from pathlib import Path

from .basics import CRATE, ROOT, Failure, Reference, run

UNSET_IMAGE = "registry.invalid/usher"


def substitute(file: Path, replacements: dict[str, str]) -> str:
    """Edits the text and not the YAML, so that `helm show values` still has the comments."""
    text = file.read_text()
    for pattern, replacement in replacements.items():
        text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
        if not count:
            raise Failure(f"nothing in {file} matches {pattern}")
    return text


def package(folder: Path, reference: Reference) -> Path:
    registry, _, repository = reference.name.partition("/")
    image = {
        r"registry: registry\.invalid$": f'registry: "{registry}"',
        r"repository: usher$": f'repository: "{repository}"',
    }
    with tempfile.TemporaryDirectory() as work:
        chart = Path(shutil.copytree(ROOT / "deploy/chart", Path(work, "usher")))
        (chart / "values.yaml").write_text(substitute(ROOT / "deploy/chart/values.yaml", image))
        run("helm", "package", chart, "--version", CRATE["version"], "--app-version", reference.tag, "-d", folder)
    return folder / f"usher-{CRATE['version']}.tgz"


def write_manifests(path: Path, reference: Reference) -> Path:
    edits = {
        r"\A#.*": f"# usher {CRATE['version']}, as its chart installs it by default.",
        rf'"{re.escape(UNSET_IMAGE)}:.*"': f'"{reference}"',
    }
    path.write_text(substitute(ROOT / "deploy/install.yaml", edits))
    return path
