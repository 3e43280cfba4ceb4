"""What is being released, and how commands are run."""

from __future__ import annotations

import hashlib
import os
import platform
import subprocess
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())


class Failure(Exception):
    """The release cannot be built. The message says why."""


class Reference(NamedTuple):
    """An image in a registry."""

    name: str
    tag: str

    def __str__(self) -> str:
        return f"{self.name}:{self.tag}"


def run(*command: str | Path, **variables: str) -> str:
    """Runs a command in the repository's root, and returns its output. Its errors go to the terminal."""
    env = os.environ | variables
    finished = subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode:
        raise Failure(f"{command[0]} ended with status {finished.returncode}")
    return finished.stdout


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
