"""The image's software bill of materials, in CycloneDX."""

from __future__ import annotations

import json
import platform
import re
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .basics import CRATE, ROOT, Reference, run, sha256
from .root import packages

Component = dict[str, Any]


def component(kind: str, name: str, version: str, purl: str) -> Component:
    return {"type": kind, "bom-ref": purl, "name": name, "version": version, "purl": purl}


def crate(kind: str, name: str, version: str, licence: str, checksum: str) -> Component:
    described = component(kind, name, version, f"pkg:cargo/{name}@{quote(version)}")
    described["hashes"] = [{"alg": "SHA-256", "content": checksum}]
    if licence:
        # Old crates write `MIT/Apache-2.0`, which is no SPDX expression.
        described["licenses"] = [{"expression": re.sub(r"\s*/\s*", " OR ", licence)}]
    return described


def crates() -> list[Component]:
    """Those that are linked in on this platform. Cargo.lock also has those of tests, macros and other systems."""
    locked = tomllib.loads((ROOT / "Cargo.lock").read_text())["package"]
    checksums = {(it["name"], it["version"]): it.get("checksum") for it in locked}
    flags = ["--locked", "--package=usher", "--edges=normal,no-proc-macro", "--prefix=none", "--format={p}|{l}|"]
    linked = set(re.findall(r"^(\S+) v([^\s|]+)[^|]*\|([^|]*)\|", run("cargo", "tree", *flags), re.MULTILINE))
    return [
        crate("library", name, version, licence, checksums[name, version])
        for name, version, licence in sorted(linked)
        if name != CRATE["name"]
    ]


def system_packages(binary: Path) -> list[Component]:
    system = platform.freedesktop_os_release()
    distribution = f"{system['ID']}-{system.get('VERSION_ID', 'unstable')}"
    listing = run("dpkg-query", "--show", "--showformat=${Package} ${Version} ${Architecture}\n", *packages(binary))
    purl = "pkg:deb/{}/{}@{}?arch={}&distro={}".format
    return [
        component("library", name, version, purl(system["ID"], name, quote(version), architecture, distribution))
        for name, version, architecture in map(str.split, listing.splitlines())
    ]


def write(path: Path, reference: Reference, binary: Path) -> Path:
    usher = crate("application", CRATE["name"], CRATE["version"], CRATE["license"], sha256(binary.read_bytes()))
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": {"type": "container", "name": reference.name, "version": reference.tag}},
        "components": [usher, *crates(), *system_packages(binary)],
    }
    path.write_text(json.dumps(document, indent=2) + "\n")
    return path
