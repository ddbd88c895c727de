"""Runs the program, and keeps its results."""

import hashlib
import json
import subprocess
import threading
from pathlib import Path
from typing import Any

from commands import set_flags
from figures import ROOT

STOPPED = 3  # The exit code of a run that reached a limit.


class SimulationError(Exception):
    pass


class Simulator:
    def __init__(self, program: Path, settings: list[str], cache: Path | None) -> None:
        """`settings` go after each command's own. `cache` keeps the results of this very program."""
        self.program = program.resolve()
        self.flags = set_flags(" ".join(settings))
        self.cache = cache
        self.inputs = hashlib.sha256(self.program.read_bytes())
        for config in sorted((ROOT / "docs/examples").glob("*.yaml")):
            self.inputs.update(config.read_bytes())

    def run(self, words: list[str], exit_code: int = 0) -> dict[str, Any]:
        words = words + self.flags
        key = self.inputs.copy()
        key.update(" ".join(words).encode())
        saved = self.cache / f"{key.hexdigest()}.json" if self.cache else None
        if saved and saved.exists():
            return json.loads(saved.read_text())
        done = subprocess.run(
            [str(self.program), *words, "--json"],
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != exit_code:
            raise SimulationError(f"inflight {' '.join(words)}\n{done.stderr}")
        if saved:
            saved.parent.mkdir(parents=True, exist_ok=True)
            part = saved.with_suffix(f".{threading.get_ident()}")
            part.write_text(done.stdout)
            part.replace(saved)
        return json.loads(done.stdout)
