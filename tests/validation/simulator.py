"""Runs the program for a figure."""

import hashlib
import json
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import command_for, measured_bytes, packet_hops, value_in
from figures import KIB, MIB, ROOT, Comparison, Figure


class SimulationError(Exception):
    pass


@dataclass(frozen=True)
class Effort:
    most_hops: float  # A collective's size is halved until it takes no more packet hops.
    is_quick: bool = False  # Bandwidth tests stop after 128 MiB, and no drift is measured.


class Simulator:
    def __init__(self, program: Path, settings: list[str], cache: Path | None) -> None:
        """`settings` go after each command's own. `cache` keeps the results of this very program."""
        self.program = program.resolve()
        self.flags = [word for setting in settings for word in ("--set", setting)]
        self.cache = cache
        self.inputs = hashlib.sha256(self.program.read_bytes())
        for config in sorted((ROOT / "docs/examples").glob("*.yaml")):
            self.inputs.update(config.read_bytes())

    def compare(self, figure: Figure, effort: Effort) -> Comparison:
        size = measured_bytes(figure)
        while packet_hops(figure, size) > effort.most_hops:
            size //= 2
        if effort.is_quick and figure.test.endswith("bw") and size > 16 * KIB:
            return Comparison(figure, self.value(figure, size, "-n", str(128 * MIB // size)))
        model = self.value(figure, size)
        if size == measured_bytes(figure):
            return Comparison(figure, model)
        drift = None if effort.is_quick else self.value(figure, size // 2) / model - 1
        return Comparison(figure, model, size, drift)

    def value(self, figure: Figure, size: int, *more: str) -> float:
        words = command_for(figure, size) + self.flags + list(more)
        result = self.run(words)
        if "--algo" in words:
            asked, ran = words[words.index("--algo") + 1], result["rows"][0]["algorithm"]
            if asked not in ("auto", ran) and not (asked == "sharp" and "collnet" in ran):
                raise SimulationError(f"inflight {' '.join(words)}\nfell back to {ran}")
        return value_in(result, figure, size)

    def run(self, words: list[str]) -> dict[str, Any]:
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
        if done.returncode != 0:
            raise SimulationError(f"inflight {' '.join(words)}\n{done.stderr}")
        if saved:
            saved.parent.mkdir(parents=True, exist_ok=True)
            part = saved.with_suffix(f".{threading.get_ident()}")
            part.write_text(done.stdout)
            part.replace(saved)
        return json.loads(done.stdout)
