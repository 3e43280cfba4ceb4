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


def choose_policies(found: list[tuple[Path, Json]]) -> dict[str, Json]:
    """One of each distinct policy, named after its content."""
    policies: dict[str, Json] = {}
    for _, policy in found:
        spec = policy.get("spec") or {}
        is_classic = policy.get("apiVersion") in ("kyverno.io/v1", "kyverno.io/v2beta1") and spec.get("rules")
        if is_classic and not NOT_SELF_CONTAINED.search(json.dumps(spec)):
            name = re.sub(r"[^a-z0-9]+", "-", str(policy["metadata"].get("name")))[:40].strip("-")
            policy["metadata"]["name"] = f"{name}-{digest(spec)}"
            policies.setdefault(digest(spec), policy)
    return {policy["metadata"]["name"]: policy for policy in policies.values()}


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


def batches(policies: dict[str, Json]) -> list[list[str]]:
    """A mutation changes what the next policy sees, so each runs alone."""
    mutations = [name for name, policy in policies.items() if any(rule.get("mutate") for rule in policy["spec"]["rules"])]
    # Batches go by the digest in the name, so that one policy more or less leaves the other answers valid.
    validations: dict[str, list[str]] = defaultdict(list)
    for name in policies:
        if name not in mutations:
            validations[name[-1]].append(name)
    return [*validations.values(), *([name] for name in mutations)]


def reconcile(want: Json, got: Json) -> None:
    """Takes the deliberate differences of docs/compatibility.md out of both answers."""
    for answer in (want, got):
        # The order of Pod Security controls is random in Kyverno.
        parts = (message.split("(Forbidden reason: ") for message in answer["message"])
        answer["message"] = ["|".join([head, *sorted(controls)]) for head, *controls in parts]
    printed, ours = (dict(line.split(" | ", 1) for line in answer["resource"]) for answer in (want, got))
    erred = {line.split(" | ")[2] for line in got["result"] if line.endswith("| error")}
    left_out = set()
    for path, text in printed.items():
        namespace, kind, name = path.split("/", 2)
        # Where a mutation fails, Kyverno prints an empty object, and then no report for any resource.
        if text == "{}" and f"{kind}/{namespace}/{name}" in erred:
            left_out.add(path)
            got["result"] = []
        # Its autogen rule for a nested foreach deletes the template.
        if text != "{}" and '"template"' not in text and '"template"' in ours.get(path, ""):
            left_out.add(path)
    for answer in (want, got):
        answer["resource"] = [line for line in answer["resource"] if line.split(" | ")[0] not in left_out]


class Comparison:
    def __init__(self, shared: Path, work: Path, usher: Path) -> None:
        self.conformance = runpy.run_path(str(shared / "tools/conformance"))
        self.work = work
        self.usher = str(usher.resolve())
        self.crashing: set[str] = set()
        work.mkdir(parents=True, exist_ok=True)

    def save(self, name: str, documents: list[Json]) -> str:
        (self.work / f"{name}.yaml").write_text(yaml.dump_all(documents, Dumper=yaml.CSafeDumper, sort_keys=False))
        return f"{name}.yaml"

    def apply(self, program: str, names: list[str], flags: list[str]) -> Json:
        arguments = [f"{name}.yaml" for name in names] + flags
        answer: Json = self.conformance["observe_apply"](program, arguments, self.work)
        return answer

    def ask_kyverno(self, names: list[str], flags: list[str]) -> Iterator[tuple[list[str], Json]]:
        """Answers for parts of `names`: a run that crashes is halved until the policy at fault is alone."""
        cached = self.work / f"{digest([f'{name}.yaml' for name in names] + flags)}.json"
        if not cached.exists():
            cached.write_text(json.dumps(self.apply("kyverno", names, flags)))
        answer = json.loads(cached.read_text())
        if "goroutine 1" not in answer["stderr"]:
            yield names, answer
        elif len(names) == 1:
            self.crashing.update(names)
        else:
            yield from self.ask_kyverno(names[: len(names) // 2], flags)
            yield from self.ask_kyverno(names[len(names) // 2 :], flags)

    def refusals(self, names: list[str]) -> tuple[set[str], set[str]]:
        """The policies that Kyverno refuses, and those that usher does."""
        probe = ["--resource", self.save("probe", [{"apiVersion": "v1", "kind": "Probe", "metadata": {"name": "a"}}])]
        by_usher: set[str] = set()
        # usher compiles only once everything has loaded, so a second run can find more.
        for _ in range(2):
            errors = self.apply(self.usher, [name for name in names if name not in by_usher], probe)["stderr"]
            by_usher.update(re.findall(r"^error.*\n *--> (\S+)\.yaml", errors, re.MULTILINE))
        # Kyverno only says that some policy of a run is invalid, so those in doubt run alone.
        doubted = [[name] for name in sorted(by_usher)] + [[name for name in names if name not in by_usher]]
        by_kyverno: set[str] = set()
        while doubted:
            for part, answer in self.ask_kyverno(doubted.pop(), [*probe, "-v", "3"]):
                if re.search("policy validation error|is invalid", answer["stderr"]):
                    by_kyverno.update(part if len(part) == 1 else [])
                    doubted += [part[: len(part) // 2], part[len(part) // 2 :]] if len(part) > 1 else []
        return by_kyverno, by_usher

    def compare(self, names: list[str], pool: str) -> Iterator[tuple[int, list[str]]]:
        """For each run, how many results Kyverno gave and what differs."""
        for part, want in self.ask_kyverno(names, ["--resource", pool]):
            got = self.apply(self.usher, part, ["--resource", pool])
            reconcile(want, got)
            lines = self.conformance["differences"](want, got)
            yield len(want["result"]), [f"{part[0] if len(part) == 1 else 'batch'}: {json.dumps(line)[1:-1]}" for line in lines]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("usher", type=Path)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path("target/differential"))
    options = parser.parse_args()

    found = list(objects(options.shared / "corpus"))
    policies = choose_policies(found)
    pool = choose_pool(found, list(policies.values()))
    comparison = Comparison(options.shared, options.work, options.usher)
    for name, policy in policies.items():
        comparison.save(name, [policy])
    pool_file = comparison.save(f"pool-{digest(pool)}", pool)

    by_kyverno, by_usher = comparison.refusals(list(policies))
    disputed = sorted((by_kyverno ^ by_usher) - comparison.crashing)
    for name in disputed:
        print(f"{name}: refused only by {'usher' if name in by_usher else 'kyverno'}")
    left_out = by_kyverno | by_usher | comparison.crashing
    results, differences = 0, len(disputed)
    for batch in batches({name: policy for name, policy in policies.items() if name not in left_out}):
        for count, lines in comparison.compare(batch, pool_file):
            results, differences = results + count, differences + len(lines)
            print("".join(f"{line}\n" for line in lines), end="", flush=True)
    print(f"Kyverno refuses {len(by_kyverno)} policies and crashes on: {', '.join(sorted(comparison.crashing))}")
    print(f"{len(policies)} policies, {len(pool)} resources, {results} results, {differences} differences")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
