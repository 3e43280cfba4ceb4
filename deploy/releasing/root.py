"""The image's files: a program, and the few parts of this machine's Debian or Ubuntu packages that it needs."""

from __future__ import annotations

import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .archives import Entry, with_folders
from .basics import ROOT, Failure, run

USER = 65532
ZONES = Path("/usr/share/zoneinfo")
# The package's own certificates. The bundle in /etc/ssl also has those that this machine's owner added.
AUTHORITIES = Path("/usr/share/ca-certificates/mozilla")


def libraries(program: Path) -> list[Path]:
    """Those that the program is linked to, and their loader. A static program has none."""
    command = ["ldd", str(program.resolve())]
    listing = subprocess.run(command, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True, check=False)
    if "not found" in listing.stdout + listing.stderr:
        raise Failure(f"this machine lacks a library of {program}:\n{listing.stdout}{listing.stderr}")
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", listing.stdout)]


def packages(program: Path) -> list[str]:
    """The packages from which the image takes files."""
    # dpkg knows a library by its path in /lib or in /usr/lib, which are one folder.
    patterns = ["*" + str(library.resolve()).removeprefix("/usr") for library in libraries(program)]
    owners = run("dpkg-query", "--search", *patterns, ZONES / "Etc/UTC", AUTHORITIES, LC_ALL="C")
    return sorted({line.partition(": ")[0] for line in owners.splitlines() if not line.startswith("diversion by")})


def time_zones() -> dict[str, Entry]:
    """Cleanup schedules and CEL's functions of time take the name of a zone."""
    left_out = {"posix", "right", "localtime"}
    files = [file for file in ZONES.rglob("*") if left_out.isdisjoint(file.parts) and file.is_file()]
    return {str(file): Entry(content) for file in files if (content := file.read_bytes()).startswith(b"TZif")}


def package_records(program: Path) -> dict[str, Entry]:
    """The packages' licences, and their versions in the place where vulnerability scanners look."""
    entries = {"/etc/os-release": Entry(Path("/etc/os-release").read_bytes())}
    for package in packages(program):
        name = package.partition(":")[0]
        licence = Path("/usr/share/doc", name, "copyright")
        entries[str(licence)] = Entry(licence.read_bytes())
        entries[f"/var/lib/dpkg/status.d/{name}"] = Entry(run("dpkg-query", "--status", package).encode())
    return entries


@dataclass
class Root:
    entries: dict[str, Entry]

    @classmethod
    def around(cls, program: Path, path: str) -> Root:
        """With `program` at `path`. There is no shell and no package manager."""
        content = program.read_bytes()
        if not content.startswith(b"\x7fELF"):
            raise Failure(f"{program} is not a program for Linux")
        # An older one resolves names through modules that ldd does not list.
        if [int(part) for part in re.findall(r"\d+", platform.libc_ver()[1])] < [2, 34]:
            raise Failure("the image needs glibc 2.34 or later; build it with deploy/Dockerfile")
        authorities = b"\n".join(file.read_bytes() for file in sorted(AUTHORITIES.glob("*.crt")))
        entries = {
            path: Entry(content, 0o755),
            "/etc/passwd": Entry(f"nonroot:x:{USER}:{USER}::/tmp:/sbin/nologin\n".encode()),
            "/etc/group": Entry(f"nonroot:x:{USER}:\n".encode()),
            "/etc/nsswitch.conf": Entry(b"hosts: files dns\n"),
            "/etc/ssl/certs/ca-certificates.crt": Entry(authorities),
            "/tmp": Entry(None, 0o1777),
            "/usr/share/doc/usher/LICENSE": Entry((ROOT / "LICENSE").read_bytes()),
        }
        linked = {str(library): Entry(library.read_bytes(), 0o755) for library in libraries(program)}
        return cls(entries | linked | package_records(program) | time_zones())

    def write(self, folder: Path) -> None:
        """Into a new folder, so that nothing else ends up in the image."""
        folder.mkdir(parents=True)
        for path, (content, mode) in with_folders(self.entries):
            if content is None:
                (folder / path).mkdir()
            else:
                (folder / path).write_bytes(content)
            (folder / path).chmod(mode)
