"""The work from which the compiler learns which code is hot. What it leaves out is compiled for size."""

from __future__ import annotations

import http.client
import socket
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

from .basics import ROOT, Failure, run

LOOPBACK = "127.0.0.1"
POLICY_SETS = [
    ["pod-security/classic.yaml", "mutate.yaml"],
    ["pod-security/cel.yaml"],
    ["everyday/policies.yaml"],
]
# Most reviews in a cluster are of ordinary Pods that pass.
WEIGHTS = {"pod-typical": 30, "pod-typical-mutating": 30, "pod-update": 10, "deployment-update": 5}
PATIENCE = 120


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def connect(server: subprocess.Popen[bytes], port: int) -> http.client.HTTPSConnection:
    # The server has just made its certificate, so there is nothing to check it against.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection(LOOPBACK, port, timeout=PATIENCE, context=context)
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        try:
            connection.connect()
        except ConnectionRefusedError:
            time.sleep(0.1)
        else:
            return connection
    raise Failure("it did not start")


def send_reviews(connection: http.client.HTTPSConnection, rounds: int) -> None:
    files = sorted((ROOT / "tests/reviews").glob("*.json"))
    usual = [file for file in files if not file.name.startswith("edge-") for _ in range(WEIGHTS.get(file.stem, 1))]
    for file in usual * rounds:
        route = "/mutate" if file.stem.endswith("-mutating") else "/validate"
        connection.request("POST", route, file.read_bytes(), {"Content-Type": "application/json"})
        if b'"allowed":' not in (answer := connection.getresponse().read()):
            raise Failure(f"it answered {file.name} with {answer!r}")
    connection.close()


def serve(binary: Path, policies: list[Path], rounds: int) -> None:
    port = free_port()
    flags = [f"--listen={LOOPBACK}:{port}", f"--metrics-listen={LOOPBACK}:0", "--drain-delay=0s", "--policies"]
    command: list[str | Path] = [binary, "serve", *flags, *policies]
    with tempfile.NamedTemporaryFile("r") as log, subprocess.Popen(command, env={}, stderr=log) as server:
        try:
            send_reviews(connect(server, port), rounds)
            # The counts are written only at an orderly end.
            server.terminate()
            if status := server.wait(PATIENCE):
                raise Failure(f"it ended with status {status}")
        except (Failure, OSError) as error:
            raise Failure(f"usher serve: {error}\n{Path(log.name).read_text()[-2000:]}") from error
        finally:
            server.kill()


def train(binary: Path, rounds: int = 20) -> None:
    for names in POLICY_SETS:
        serve(binary, [ROOT / "examples" / name for name in names], rounds)
    for _ in range(rounds):
        run(binary, "test", "examples/pod-security")
