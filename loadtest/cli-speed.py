#!/usr/bin/env python3
"""Times `usher apply` against `kyverno apply`, whole process, on 1 Pod and on 220.

The two programs take turns, so that whatever else the machine does slows both. Prints the medians and their ratio.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SUMMARY = re.compile(r"pass: [1-9]\d*, fail: \d+, warn: \d+, error: \d+, skip: \d+")


def write_pods(review: Path, count: int, path: Path) -> None:
    pod = json.loads(review.read_text())["request"]["object"]
    with path.open("w") as file:
        for number in range(count):
            pod["metadata"]["name"] = f"pod-{number}"
            file.write(f"---\n{json.dumps(pod, indent=2)}\n")


def timed(program: str, policies: Path, pods: Path) -> tuple[float, str]:
    """The seconds that one run took, and the counts that it printed."""
    start = time.perf_counter()
    done = subprocess.run([program, "apply", policies, "-r", pods], capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    summary = SUMMARY.search(done.stdout)
    if not summary:
        sys.exit(f"{program} passed nothing:\n{done.stdout}{done.stderr}")
    return seconds, summary.group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", type=Path)
    parser.add_argument("review", type=Path, help="an AdmissionReview of a Pod")
    parser.add_argument("--usher", default="target/release/usher")
    parser.add_argument("--kyverno", default="kyverno")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pods = Path(folder, "pods.yaml")
        for count in (1, 220):
            write_pods(options.review, count, pods)
            programs = (options.usher, options.kyverno)
            rounds = [[timed(program, options.policies, pods) for program in programs] for _ in range(options.rounds)]
            summaries = {summary for pair in rounds for _, summary in pair}
            if len(summaries) > 1:
                sys.exit(f"the programs disagree: {summaries}")
            ours, theirs = (statistics.median(pair[side][0] for pair in rounds) for side in (0, 1))
            print(f"{count:3} Pods: usher {ours * 1000:.1f} ms, kyverno {theirs * 1000:.0f} ms, {theirs / ours:.0f} times")


if __name__ == "__main__":
    main()
