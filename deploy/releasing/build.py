"""Compiling the binary, plainly or with profile-guided optimisation."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from pathlib import Path

from .basics import ROOT, Failure, run
from .training import train

WORK = ROOT / "target/pgo"


def require(*programs: str) -> None:
    if missing := sorted({program for program in programs if not shutil.which(program)}):
        raise Failure(f"not on PATH: {', '.join(missing)}. docs/release.md lists what a release needs")


def cargo_build(*flags: str | Path, **variables: str) -> Path:
    command = ["cargo", "build", "--release", "--locked", "--bin=usher", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, run(*command, *flags, **variables).splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def plain() -> Path:
    require("cargo")
    return cargo_build()


def find_profdata(llvm: str) -> str:
    """An llvm-profdata of the major version `llvm`. Each version has its own format of raw profiles."""
    rustups = Path(run("rustc", "--print=target-libdir").strip()).with_name("bin") / "llvm-profdata"
    for candidate in map(shutil.which, [str(rustups), f"llvm-profdata-{llvm}", "llvm-profdata"]):
        if candidate and f"LLVM version {llvm}." in run(candidate, "merge", "--version"):
            return candidate
    raise Failure(
        f"profile-guided optimisation needs the llvm-profdata of LLVM {llvm}, which rustc uses. "
        "Run `rustup component add llvm-tools`, or pass --no-pgo"
    )


def profile_guided() -> Path:
    """Builds a binary that counts its branches, gives it typical work, and builds again with the counts."""
    require("cargo", "rustc")
    compiler = dict(re.findall(r"^(.+): (.+)$", run("rustc", "-vV"), re.MULTILINE))
    profdata = find_profdata(compiler["LLVM version"].partition(".")[0])

    def build_with(flag: str, folder: str) -> Path:
        flags = "\x1f".join([*os.environ.get("RUSTFLAGS", "").split(), flag])
        # With a target named, the flags leave build scripts and macros alone.
        return cargo_build("--target", compiler["host"], "--target-dir", WORK / folder, CARGO_ENCODED_RUSTFLAGS=flags)

    counts, profile = WORK / "counts", WORK / "usher.profdata"
    instrumented = build_with(f"-Cprofile-generate={counts}", "instrumented")
    shutil.rmtree(counts, ignore_errors=True)
    print("Collecting a profile", file=sys.stderr)
    train(instrumented)
    run(profdata, "merge", "--output", profile, counts)
    return build_with(f"-Cprofile-use={profile}", "optimised")
