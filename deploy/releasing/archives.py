"""Archives that depend only on their content, so that the same input gives the same checksums."""

from __future__ import annotations

import gzip
import io
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .basics import ROOT, sha256


class Entry(NamedTuple):
    content: bytes | None
    """A folder has none."""
    mode: int = 0o644


def with_folders(entries: Mapping[str, Entry]) -> list[tuple[str, Entry]]:
    """The entries and the folders above them, by relative path, each after its folder."""
    given = {path.lstrip("/"): entry for path, entry in entries.items()}
    folders = {str(folder): Entry(None, 0o755) for path in given for folder in PurePosixPath(path).parents[:-1]}
    return sorted((folders | given).items())


def tar(entries: Mapping[str, Entry]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as writer:
        for path, (content, mode) in with_folders(entries):
            header = tarfile.TarInfo(path)
            header.type = tarfile.DIRTYPE if content is None else tarfile.REGTYPE
            header.mode, header.size = mode, len(content or b"")
            writer.addfile(header, io.BytesIO(content or b""))
    return archive.getvalue()


def compress(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6, mtime=0)


def write_command_line(path: Path, binary: Path) -> Path:
    entries = {"usher": Entry(binary.read_bytes(), 0o755), "LICENSE": Entry((ROOT / "LICENSE").read_bytes())}
    path.write_bytes(compress(tar(entries)))
    return path


def write_checksums(path: Path, files: Iterable[Path]) -> Path:
    """In the format of `sha256sum --check`."""
    path.write_text("".join(f"{sha256(file.read_bytes())}  {file.name}\n" for file in sorted(files)))
    return path
