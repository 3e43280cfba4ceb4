"""An image of one layer, as an archive in the OCI image layout."""

from __future__ import annotations

import json
from pathlib import Path

from .archives import Entry, compress, tar
from .basics import ARCHITECTURE, Reference, sha256
from .root import USER, Root

MEDIA_TYPE = "application/vnd.oci.image"


def as_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def write(path: Path, reference: Reference, root: Root, entrypoint: list[str]) -> Path:
    entries = {"oci-layout": Entry(as_json({"imageLayoutVersion": "1.0.0"}))}

    def add_blob(kind: str, content: bytes) -> dict[str, object]:
        digest = sha256(content)
        entries[f"blobs/sha256/{digest}"] = Entry(content)
        return {"mediaType": f"{MEDIA_TYPE}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    layer = tar(root.entries)
    platform = {"architecture": ARCHITECTURE, "os": "linux"}
    config = {
        **platform,
        "config": {"User": f"{USER}:{USER}", "Entrypoint": entrypoint},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{sha256(layer)}"]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{MEDIA_TYPE}.manifest.v1+json",
        "config": add_blob("config.v1+json", as_json(config)),
        "layers": [add_blob("layer.v1.tar+gzip", compress(layer))],
    }
    # containerd and Docker name an imported image after the first annotation, other tools after the second.
    names = {"io.containerd.image.name": str(reference), "org.opencontainers.image.ref.name": reference.tag}
    descriptor = add_blob("manifest.v1+json", as_json(manifest)) | {"platform": platform, "annotations": names}
    index = {"schemaVersion": 2, "mediaType": f"{MEDIA_TYPE}.index.v1+json", "manifests": [descriptor]}
    path.write_bytes(tar(entries | {"index.json": Entry(as_json(index))}))
    return path
