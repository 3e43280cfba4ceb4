#!/usr/bin/env python3
"""Prints builtin.json: what merging needs from a kube-apiserver's OpenAPI documents.

Point kubectl at a server started with --runtime-config=api/all=true, then run

    src/engine/schema/generate.py > src/engine/schema/builtin.json

The output is an OpenAPI v3 document that keeps only keyed lists, sets, atomic maps and the way to them.
"""

import json
import subprocess
from typing import Any

Schema = dict[str, Any]

REFERENCE = "#/components/schemas/"
KINDS = "x-kubernetes-group-version-kind"
LIST_KEYS = "x-kubernetes-list-map-keys"
LIST_TYPE = "x-kubernetes-list-type"
MAP_TYPE = "x-kubernetes-map-type"
STRATEGY = "x-kubernetes-patch-strategy"

# patchStrategicMerge knows the schemas that kustomize embeds, those of Kubernetes 1.21. It replaces
# the lists that came later, and every list of the kinds that came later.
LATER_LISTS = {
    "MutatingWebhook.matchConditions",
    "ValidatingWebhook.matchConditions",
    "ContainerStatus.allocatedResourcesStatus",
    "ContainerStatus.volumeMounts",
    "EphemeralContainer.ports",
    "PodSpec.resourceClaims",
    "PodSpec.schedulingGates",
    "PodStatus.hostIPs",
    "PodStatus.resourceClaimStatuses",
    "JSONSchemaProps.x-kubernetes-validations",
}
LATER_GROUPS = {"resource.k8s.io", "internal.apiserver.k8s.io", "flowcontrol.apiserver.k8s.io"}
LATER_KINDS = {
    "v1.CSIStorageCapacity",
    "v1.Eviction",
    "v2.HorizontalPodAutoscaler",
    "ClusterTrustBundle",
    "IPAddress",
    "LeaseCandidate",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "SelfSubjectReview",
    "ServiceCIDR",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "VolumeAttributesClass",
}
# No longer served, but still found in manifests.
FORMER_KINDS = {"CronJob": {"group": "batch", "kind": "CronJob", "version": "v1beta1"}}


def fetch(path: str) -> Schema:
    """The JSON that the API server holds at a path."""
    document: Schema = json.loads(subprocess.check_output(["kubectl", "get", "--raw", path]))
    return document


def all_schemas() -> dict[str, Schema]:
    """The schemas of every served group version, by name."""
    schemas: dict[str, Schema] = {}
    for path in sorted(fetch("/openapi/v3")["paths"]):
        if path == "api/v1" or (path.startswith("apis/") and path.count("/") == 2):
            schemas.update(fetch(f"/openapi/v3/{path}")["components"]["schemas"])
    return schemas


def target(schema: Schema) -> str | None:
    """The name of the schema that this one refers to."""
    reference: str | None = schema.get("allOf", [schema])[0].get("$ref")
    return reference and reference.removeprefix(REFERENCE)


def short(name: str) -> str:
    """`core.v1.Pod` for `io.k8s.api.core.v1.Pod`."""
    return ".".join(name.split(".")[-3:])


def prune(schema: Schema, where: str, schemas: dict[str, Schema], kept: set[str]) -> Schema:
    """What merging needs of a schema, given the named schemas known to matter. Empty if nothing."""
    pruned: Schema = {}
    if (name := target(schema)) in kept:
        pruned["$ref"] = short(name)
    if MAP_TYPE in schema:
        pruned[MAP_TYPE] = schema[MAP_TYPE]
    if schema.get(LIST_TYPE) in {"map", "set"}:
        pruned |= {key: schema[key] for key in (LIST_TYPE, LIST_KEYS) if key in schema}
        if "merge" in schema.get(STRATEGY, "") and where not in LATER_LISTS:
            pruned[STRATEGY] = "merge"
        item = schemas.get(target(schema["items"]) or "", {}).get("properties", {})
        defaults = {key: item[key].get("default") for key in schema.get(LIST_KEYS, [])}
        defaults = {key: {"default": default} for key, default in defaults.items() if default}
        if items := prune(schema["items"], where, schemas, kept) | ({"properties": defaults} if defaults else {}):
            pruned["items"] = items
    if values := prune(more, where, schemas, kept) if (more := schema.get("additionalProperties")) else None:
        pruned["additionalProperties"] = values
    fields = schema.get("properties", {}).items()
    properties = {key: prune(field, f"{where}.{key}", schemas, kept) for key, field in fields}
    if properties := {key: field for key, field in properties.items() if field}:
        pruned["properties"] = properties
    return pruned


def kinds(name: str, schema: Schema) -> Schema:
    """The kinds that a schema describes, and whether patchStrategicMerge knows them."""
    if KINDS not in schema:
        return {}
    first = schema[KINDS][0]
    kind = first["kind"]
    later = first["group"] in LATER_GROUPS or {kind, name.split(".", 1)[1]} & LATER_KINDS
    former = [FORMER_KINDS[kind]] if kind in FORMER_KINDS else []
    return {KINDS: schema[KINDS] + former} | ({STRATEGY: "replace"} if later else {})


def main() -> None:
    """Prints one schema a line, so that changes diff well."""
    schemas = all_schemas()
    wanted = {name: schema for name, schema in schemas.items() if not name.endswith(("List", "Options"))}
    pruned: dict[str, Schema] = {}
    while True:
        kept = set(pruned)
        pruned = {name: prune(schema, name.split(".")[-1], schemas, kept) for name, schema in wanted.items()}
        pruned = {name: schema for name, schema in pruned.items() if schema}
        if set(pruned) == kept:
            break
    lines = (
        f'"{short(name)}":{json.dumps(schema | kinds(short(name), schemas[name]), separators=(",", ":"))}'
        for name, schema in sorted(pruned.items())
    )
    print('{"components":{"schemas":{\n' + ",\n".join(lines) + "\n}}}")


if __name__ == "__main__":
    main()
