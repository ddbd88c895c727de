"""The measured figures, and the sets that they come from."""

import csv
import statistics
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import tomllib

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parent.parent
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
ROLES = ("calibration", "validation")


@dataclass(frozen=True)
class Figure:
    """One measured number. A field that its source does not state is None."""

    set: str
    test: str
    variant: str
    nodes: int | None
    gpus: int | None
    hops: int | None
    bytes: int | None
    unit: str
    role: str
    value: float = 0
    repeats: int = 1

    @property
    def series(self) -> str:
        """What it shares with the other sizes of its sweep."""
        parts = [self.test, self.variant]
        if self.gpus:
            parts.append(f"{self.nodes} x {self.gpus} GPUs")
        if self.hops is not None:
            parts.append(f"{self.hops} switch{'' if self.hops == 1 else 'es'}")
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Comparison:
    figure: Figure
    model: float
    ran_as: str = ""  # A collective's algorithm and protocol.
    # If it was projected from smaller sizes: the largest of them, and how far the projection from
    # half that size is from this one. A ring that is scaled from one loop has no drift.
    simulated_bytes: int | None = None
    drift: float | None = None

    @property
    def error(self) -> float:
        return self.model / self.figure.value - 1


@dataclass(frozen=True)
class MeasurementSet:
    title: str
    site: str = ""
    source: str = ""
    left_out: str = ""


def load_figures() -> list[Figure]:
    """Rows that differ only in their value are repeats, and give their median."""
    repeats: dict[Figure, list[float]] = defaultdict(list)
    with (FOLDER / "figures.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["role"] not in ROLES:
                raise ValueError(f"figures.csv: the role '{row['role']}' is not one of {ROLES}")
            nodes, gpus, hops, size = (
                int(row[key]) if row[key] else None for key in ("nodes", "gpus", "hops", "bytes")
            )
            figure = Figure(
                row["set"],
                row["test"],
                row["variant"],
                nodes,
                gpus,
                hops,
                size,
                row["unit"],
                row["role"],
            )
            repeats[figure].append(float(row["value"]))
    return [
        replace(figure, value=statistics.median(values), repeats=len(values))
        for figure, values in repeats.items()
    ]


def load_sets() -> dict[str, MeasurementSet]:
    sets = tomllib.loads((FOLDER / "sets.toml").read_text())
    return {name: MeasurementSet(**fields) for name, fields in sets.items()}


def size_text(size: int | None) -> str:
    if size is None:
        return "not stated"
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{size / unit:.4g} {name}"
    return f"{size} B"
