"""Fits one generation's costs to the calibration sites, and prints them for models/gpu/gpu_model.cpp.

It starts from the program's own values, and takes Gauss-Newton steps on their logarithms. Large
errors count by their size and not by its square, so that a stray measurement moves little.
"""

import argparse
import math
import re
import statistics
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from commands import collective_command, measured_bytes
from figures import GIB, KIB, Figure, load_figures
from simulator import SimulationError, Simulator
from sweeps import Sweep, Tuning, price
from targets import NCCL_SETS

LL, LL128, SIMPLE = ("ll",), ("ll128",), ("simple",)
ALL = LL + LL128 + SIMPLE
# By setting, the protocols whose times it changes.
COSTS = {
    "node.nvlink.efficiency": ALL,
    "node.nvlink.switch_efficiency": SIMPLE,
    "node.nvlink.latency": ALL,
    "node.nvlink.switch_latency": SIMPLE,
    "node.nvlink.fence_time": LL128 + SIMPLE,
    "node.nvlink.fence_interval": SIMPLE,
    "node.channel_rate": ALL,
    "node.store_cost": ALL,
    "node.nvlink.store_cost": ALL,
    "node.warp_load_rate": SIMPLE,
    "node.warp_add_rate": SIMPLE,
    "collective.launch_latency": ALL,
    "collective.multi_block_setup": ALL,
    "collective.ll128_setup": LL128,
    "collective.simple_setup": SIMPLE,
    "collective.step_time.ll": LL,
    "collective.step_time.ll128": LL128,
    "collective.step_time.simple": SIMPLE,
    "collective.round_time.ll": LL,
    "collective.round_time.ll128": LL128,
    "collective.line_cost.ll": LL,
    "collective.line_cost.ll128": LL128,
    "collective.proxy_time": ALL,
    "collective.proxy_scan_rate": LL,
}
# What is measured directly, and what that generation lacks or its measurements do not show.
NO_NVLS = ("node.nvlink.switch_efficiency", "node.nvlink.switch_latency")
SCAN_RATE = "collective.proxy_scan_rate"  # Only c02 with one GPU a node shows it alone.
HELD = {
    "v100": (*NO_NVLS, "node.store_cost", "node.warp_add_rate", "node.nvlink.efficiency"),
    "a100": (*NO_NVLS, "node.store_cost", "node.warp_add_rate", SCAN_RATE),
    "h100": ("node.channel_rate", "node.store_cost", SCAN_RATE),
    "b200": (SCAN_RATE,),
}
# The source of c04 calls these slow, and c11 ran an older CollNet than the one modelled.
LEFT_OUT = (("c04", "all_reduce"), ("c04", "alltoall"), ("c11", "all_reduce"))
UNITS = {"ps": 1e-3, "ns": 1, "us": 1e3, "b/s": 1e-6, "Kb/s": 1e-3, "Mb/s": 1, "Gb/s": 1e3, "": 1}
# What is physically possible. A round waits for the L2 cache, and NVLink's packets have headers.
LEAST = {
    "collective.line_cost.ll": 1,
    "collective.line_cost.ll128": 1,
    "collective.round_time.ll": 300,
    "collective.round_time.ll128": 300,
    "collective.launch_latency": 2800,
    "node.nvlink.latency": 200,
}
MOST = {"node.nvlink.efficiency": 0.9, "node.nvlink.switch_efficiency": 0.9}
SMALL_ERROR = 0.04  # Up to here an error counts by its square.
MOST_PRICE = 1.5e5
LARGE_PRICE = 5e5  # Of the two sizes that a large one is projected from.
LARGE_WEIGHT = 4  # One large size stands for several that are not run.

Vector = list[float]


@dataclass(frozen=True)
class Part:
    """Figures of one series that one run gives, or a large one that is projected."""

    figures: list[Figure]
    protocol: str
    tuning: Tuning | None = None


def parts_of(simulator: Simulator, figures: list[Figure]) -> list[Part]:
    """Every other size that is cheap, and on up to four nodes the largest."""
    sweep = Sweep(simulator, figures)
    sizes = {measured_bytes(each): each for each in sweep.figures}
    cheap = [size for size in sizes if price(sweep.first, size) <= MOST_PRICE]
    chosen = [size for size in cheap if size >= 64 * KIB or size.bit_length() % 2 == 1]
    by_protocol = defaultdict(list)
    for size, call in (sweep.simulate(chosen, sweep.asked) if chosen else {}).items():
        if size in chosen:
            by_protocol[call.ran_as.split()[1]].append(sizes[size])
    parts = [Part(own, protocol) for protocol, own in by_protocol.items()]
    largest = max(sizes)
    has_large_sizes = largest >= GIB and largest not in cheap
    if has_large_sizes and (sweep.first.nodes or 1) <= (4 if sweep.asked == "tree" else 2):
        tuning = sweep.tuning_of(largest)
        parts.append(Part([sizes[largest]], tuning.protocol, tuning))
    return parts


def errors_of(simulator: Simulator, part: Part) -> Vector:
    sweep = Sweep(simulator, part.figures)
    sizes = [measured_bytes(each) for each in part.figures]
    if part.tuning:
        top = sizes[0]
        # The pipelines of a tree or of SHARP fill only after several of their large chunks.
        scale = 1 if part.tuning.algorithm in ("ring", "pairwise") else 4
        while price(sweep.first, top) > scale * LARGE_PRICE and top >= 4 * sweep.loop(part.tuning):
            top //= 2
        time_ns = sweep.time_on_line(sizes[0], part.tuning, top)
        calls = {sizes[0]: replace(sweep.call(top, part.tuning), time_ns=time_ns)}
    else:
        calls = sweep.simulate(sizes, sweep.asked)
    compared = [sweep.comparison(each, calls[measured_bytes(each)]) for each in part.figures]
    return [math.log(each.model / each.figure.value) for each in compared]


def joined(parts: list[Vector]) -> Vector:
    return [each for part in parts for each in part]


def dot(one: Vector, other: Vector) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True))


def solve(matrix: list[Vector], right: Vector) -> Vector:
    """The matrix is positive definite, so it needs no pivoting."""
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for index, pivot in enumerate(rows):
        for row in rows:
            if row is not pivot:
                factor = row[index] / pivot[index]
                row[:] = [a - factor * b for a, b in zip(row, pivot, strict=True)]
    return [row[-1] / row[index] for index, row in enumerate(rows)]


class Fit:
    def __init__(self, program: Path, gpu: str, settings: list[str], jobs: int) -> None:
        self.program = program
        self.pool = ThreadPoolExecutor(jobs)
        simulator = Simulator(program, settings, None)
        series = defaultdict(list)
        for figure in load_figures():
            if (
                figure.set in NCCL_SETS
                and figure.role == "calibration"
                and (figure.set, figure.test) not in LEFT_OUT
            ):
                series[figure.set, figure.series].append(figure)
        self.parts: list[Part] = []
        for figures in series.values():
            command = collective_command(replace(figures[0], nodes=2, gpus=1), "-b 1K", "auto")
            config = simulator.run(command)["config"]
            if config["node.gpu"] == gpu:
                self.parts += parts_of(simulator, figures)
                self.values = {key: self.number(config[key]) for key in COSTS}
        # A set with many figures counts more than one with few, but not in proportion.
        figures = [each for part in self.parts for each in part.figures]
        counts = Counter(each.set for each in figures)
        weights = [
            counts[each.set] ** -0.5 * (LARGE_WEIGHT if measured_bytes(each) >= GIB else 1)
            for each in figures
        ]
        self.weights = [each / sum(weights) for each in weights]

    @staticmethod
    def number(value: str | float) -> float:
        """In ns or Mb/s."""
        found = re.fullmatch(r"([\d.]+)(.*)", str(value))
        assert found
        return float(found[1]) * UNITS[found[2]]

    @staticmethod
    def setting(key: str, value: float) -> str:
        if "efficiency" in key or "cost" in key:
            return f"{key}={value:.4f}"
        return f"{key}={round(value)}{'Mb/s' if 'rate' in key else 'ns'}"

    def errors(
        self,
        values: dict[str, float],
        known: list[Vector] | None = None,
        protocols: tuple[str, ...] = ALL,
    ) -> list[Vector]:
        """Those of other protocols are taken from `known`."""
        simulator = Simulator(self.program, [self.setting(*each) for each in values.items()], None)

        def of(index: int) -> Vector:
            part = self.parts[index]
            return (
                known[index]
                if known and part.protocol not in protocols
                else errors_of(simulator, part)
            )

        return list(self.pool.map(of, range(len(self.parts))))

    def loss(self, errors: list[Vector]) -> float:
        return dot(self.weights, [math.hypot(1, each / SMALL_ERROR) - 1 for each in joined(errors)])

    def step(self, slopes: list[Vector], errors: Vector, damping: float) -> Vector:
        change = [0.0] * len(slopes)
        for _ in range(5):
            expected = [
                error + dot(change, list(column))
                for error, column in zip(errors, zip(*slopes, strict=True), strict=True)
            ]
            weights = [
                weight / math.hypot(1, error / SMALL_ERROR)
                for weight, error in zip(self.weights, expected, strict=True)
            ]
            weighted = [[a * b for a, b in zip(row, weights, strict=True)] for row in slopes]
            matrix = [
                [dot(row, other) + (damping if i == j else 0) for j, other in enumerate(slopes)]
                for i, row in enumerate(weighted)
            ]
            change = solve(matrix, [-dot(row, errors) for row in weighted])
        return change

    def improve(self, keys: list[str], errors: list[Vector], nudge: float) -> list[Vector]:
        flat: Vector = joined(errors)
        slopes = []
        for key in keys:
            nudged = self.errors(
                {**self.values, key: self.values[key] * math.exp(nudge)}, errors, COSTS[key]
            )
            slopes.append([(a - b) / nudge for a, b in zip(joined(nudged), flat, strict=True)])
        trials = [(self.values, errors)]
        for damping in (2e-5, 2e-4, 2e-3):
            values = dict(self.values)
            for key, change in zip(keys, self.step(slopes, flat, damping), strict=True):
                values[key] *= math.exp(min(max(change, -0.7), 0.7))
                values[key] = min(max(values[key], LEAST.get(key, 0)), MOST.get(key, math.inf))
            trials.append((values, self.errors(values)))
        self.values, errors = min(trials, key=lambda trial: self.loss(trial[1]))
        return errors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the inflight program")
    parser.add_argument("gpu", choices=HELD)
    parser.add_argument("--steps", type=int, default=3, help="steps to take")
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="fit only the costs that match"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="another start"
    )
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    arguments = parser.parse_args()
    keys = [
        key for key in COSTS if key not in HELD[arguments.gpu] and re.search(arguments.only, key)
    ]
    try:
        fit = Fit(arguments.program, arguments.gpu, arguments.set, arguments.jobs)
        errors = fit.errors(fit.values)
        for step in range(arguments.steps + 1):
            if step > 0:
                errors = fit.improve(keys, errors, 0.06 * (-1) ** step)
            sizes = [abs(each) for each in joined(errors)]
            print(
                f"step {step}: {len(sizes)} figures, loss {fit.loss(errors):.3f}, median error {statistics.median(sizes):.1%}",
                flush=True,
            )
    except SimulationError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for each in fit.values.items():
        print(fit.setting(*each))
    return 0


if __name__ == "__main__":
    sys.exit(main())
