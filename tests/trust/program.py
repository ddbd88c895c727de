"""Runs the program that the environment variable INFLIGHT names."""

import json
import os
import resource
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.path.abspath(os.environ.get("INFLIGHT", ROOT / "build/release/bin/inflight"))
IS_SANITIZED = "INFLIGHT_SANITIZED" in os.environ


def run(
    command: str, folder: Path = ROOT, caps: Mapping[int, int] | None = None
) -> subprocess.CompletedProcess[str]:
    """`command` is split at spaces. `caps` are resource limits."""

    def set_caps() -> None:
        for kind, cap in (caps or {}).items():
            resource.setrlimit(kind, (cap, cap))

    return subprocess.run(
        [PROGRAM, *command.split()],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        preexec_fn=set_caps if caps else None,
    )


def result_of(command: str, folder: Path = ROOT) -> dict[str, Any]:
    done = run(command + " --json", folder)
    if done.returncode != 0:
        raise AssertionError(f"inflight {command} ended with {done.returncode}: {done.stderr}")
    return json.loads(done.stdout)


def flags(assignments: str) -> str:
    """Turns "a=1 b=2" into " --set a=1 --set b=2"."""
    return "".join(f" --set {assignment}" for assignment in assignments.split())
