#!/usr/bin/env python3
"""Runs the self-contained classic policies of a corpus on a pool of its resources, through usher and Kyverno.

A recorded suite holds a policy against the few resources that its author thought of. This holds every policy
against everybody's resources. It needs PyYAML, `kyverno` on PATH, and the folder with `corpus/` and
`tools/conformance`, whose comparison it uses. Kyverno's answers are kept in the work folder, so only the first
run is slow.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import random
import re
import runpy
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]

# What needs more than the resource, or gives another answer each time.
NOT_SELF_CONTAINED = re.compile(
    r'"(configMap|apiCall|imageRegistry|globalReference|targets|verifyImages|manifests|generate|paramRef)": [\[{]'
    r"|time_now|time_since|random\(|\(\$"
)
POOL_SHARES = {"Pod": 80, "Deployment": 20, "CronJob": 10, "Service": 10, "Ingress": 10}
POOL_SHARE_OF_OTHER_KINDS = 4
VALIDATIONS_PER_RUN = 40


def objects(corpus: Path) -> Iterator[tuple[Path, Json]]:
    for path in sorted(corpus.rglob("*.yaml")):
        try:
            documents = list(yaml.load_all(path.read_text(), yaml.CSafeLoader)) if "crds" not in path.parts else []
        except (yaml.YAMLError, ValueError):
            continue
        for document in documents:
            if isinstance(document, dict) and isinstance(document.get("metadata"), dict) and "kind" in document:
                yield path, json.loads(json.dumps(document, default=str))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def choose_policies(found: list[tuple[Path, Json]]) -> list[Json]:
    """One of each distinct policy, named after its content."""
    policies: dict[str, Json] = {}
    for _, policy in found:
        spec = policy.get("spec") or {}
        is_classic = policy.get("apiVersion") in ("kyverno.io/v1", "kyverno.io/v2beta1") and spec.get("rules")
        if is_classic and not NOT_SELF_CONTAINED.search(json.dumps(spec)):
            name = re.sub(r"[^a-z0-9]+", "-", str(policy["metadata"].get("name")))[:40].strip("-")
            policy["metadata"]["name"] = f"{name}-{digest(spec)}"
            policies.setdefault(digest(spec), policy)
    return list(policies.values())


def choose_pool(found: list[tuple[Path, Json]], policies: list[Json]) -> list[Json]:
    """A seeded sample of the resources of CLI suites, of the kinds that the policies name."""
    named = set(re.findall(r'["/]([A-Z]\w+)"', json.dumps(policies)))
    by_kind: dict[str, dict[str, Json]] = defaultdict(dict)
    for path, resource in found:
        name = resource["metadata"].get("name")
        is_resource = name and resource["kind"] in named and "kyverno.io" not in resource.get("apiVersion", "kyverno.io")
        if is_resource and (path.parent / "kyverno-test.yaml").exists():
            by_kind[resource["kind"]].setdefault(name, resource)
    sample = random.Random(1).sample
    return [
        resource
        for kind, resources in sorted(by_kind.items())
        for resource in sample(list(resources.values()), min(len(resources), POOL_SHARES.get(kind, POOL_SHARE_OF_OTHER_KINDS)))
    ]


def batches(policies: list[Json]) -> list[list[Json]]:
    """A mutation changes what the next policy sees, so each runs alone."""
    mutations = [policy for policy in policies if any(rule.get("mutate") for rule in policy["spec"]["rules"])]
    rest = [policy for policy in policies if policy not in mutations]
    starts = range(0, len(rest), VALIDATIONS_PER_RUN)
    return [rest[start : start + VALIDATIONS_PER_RUN] for start in starts] + [[policy] for policy in mutations]


class Comparison:
    def __init__(self, shared: Path, work: Path, usher: Path) -> None:
        self.conformance = runpy.run_path(str(shared / "tools/conformance"))
        self.work = work
        self.usher = str(usher.resolve())
        work.mkdir(parents=True, exist_ok=True)

    def save(self, name: str, documents: list[Json]) -> str:
        (self.work / f"{name}.yaml").write_text(yaml.dump_all(documents, Dumper=yaml.CSafeDumper, sort_keys=False))
        return f"{name}.yaml"

    def ask_kyverno(self, question: str, arguments: list[str]) -> Any:
        cached = self.work / f"{digest(arguments)}.json"
        if not cached.exists():
            cached.write_text(json.dumps(self.conformance[question]("kyverno", arguments, self.work)))
        return json.loads(cached.read_text())

    def refusals(self, policies: list[Json], resource: Json) -> tuple[set[str], set[str]]:
        """The names of the policies that Kyverno refuses, and of those that usher does."""
        files = {p["metadata"]["name"]: self.save(p["metadata"]["name"], [p]) for p in policies}
        probe = ["--resource", self.save("probe", [resource])]
        _, out, err = self.ask_kyverno("run", ["apply", *files.values(), *probe, "-v", "3"])
        by_kyverno = set(re.findall(r"^\d+\. (\S+)$", out, re.MULTILINE) + re.findall(r'"([\w-]+)\\" is invalid', err))
        _, _, err = self.conformance["run"](self.usher, ["apply", *files.values(), *probe], self.work)
        by_usher = set(re.findall(r"^error.*\n *--> (\S+)\.yaml", err, re.MULTILINE))
        return by_kyverno, by_usher

    def compare(self, batch: list[Json], pool: str) -> tuple[int, list[str]]:
        """How many results Kyverno gave, and what differs."""
        arguments = [f"{policy['metadata']['name']}.yaml" for policy in batch] + ["--resource", pool]
        want = self.ask_kyverno("observe_apply", arguments)
        got = self.conformance["observe_apply"](self.usher, arguments, self.work)
        return len(want["result"]), self.conformance["differences"](want, got)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("usher", type=Path)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path("target/differential"))
    parser.add_argument("--only", default="", help="run only the batches with a policy whose name holds this")
    options = parser.parse_args()

    found = list(objects(options.shared / "corpus"))
    policies = choose_policies(found)
    pool = choose_pool(found, policies)
    comparison = Comparison(options.shared, options.work, options.usher)
    pool_file = comparison.save(f"pool-{digest(pool)}", pool)
    by_kyverno, by_usher = comparison.refusals(policies, pool[0])
    for name in sorted(by_kyverno ^ by_usher):
        print(f"{name}: refused only by {'usher' if name in by_usher else 'kyverno'}")

    results, differences = 0, len(by_kyverno ^ by_usher)
    for batch in batches([policy for policy in policies if policy["metadata"]["name"] not in by_kyverno]):
        if any(options.only in policy["metadata"]["name"] for policy in batch):
            count, lines = comparison.compare(batch, pool_file)
            results, differences = results + count, differences + len(lines)
            label = batch[0]["metadata"]["name"] if len(batch) == 1 else "batch"
            print("".join(f"{label}: {json.dumps(line)[1:-1]}\n" for line in lines), end="", flush=True)
    print(f"{len(policies)} policies ({len(by_kyverno)} refused), {len(pool)} resources: {results} results, {differences} differences")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
