#!/usr/bin/env python3
"""Predicts how measured FSDP jobs scale, from the smallest run of each.

A series is one job on several numbers of nodes, with the same work for each GPU. Its smallest run
gives `model.efficiency`, and nothing else is taken from it. A prediction that ignores communication
has the same step time on any number of nodes.
"""

import argparse
import csv
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from commands import set_flags
from figures import FOLDER
from simulator import SimulationError, Simulator

GPUS_IN_NODE = 8
PRECISION = 0.001
# Layers and width, which give the parameter counts that the source lists.
MPT_SHAPES = {
    "125m": (12, 768),
    "350m": (24, 1024),
    "760m": (24, 1536),
    "1b": (24, 2048),
    "3b": (32, 2560),
    "7b": (32, 4096),
    "13b": (40, 5120),
    "30b": (48, 7168),
    "70b": (80, 8192),
}
# The sources give the A100 nodes 1,600 Gb/s of RoCE, and name no fabric for the H100 nodes.
FABRICS = {
    "h100": ("quantum2", ""),
    "a100": ("roce", "link.rate=200Gb/s collective.nccl=2.18"),
}


@dataclass(frozen=True)
class Series:
    set: str
    gpu: str
    model: str
    variant: str
    sequence: str
    micro_batch: str
    micro_batches: str
    recompute: str

    def command(self, nodes: int, efficiency: float) -> list[str]:
        if self.model == "llama-8b":
            base = "llama-70b"
            shape = "model.layers=32 model.hidden=4096 model.heads=32 model.ffn=14336"
            # torchtitan reduces gradients in fp32.
            shape += " model.gradient_type=fp32"
        else:
            base = "custom"
            layers, hidden = MPT_SHAPES[self.model.removeprefix("mpt-")]
            shape = f"model.layers={layers} model.hidden={hidden} model.heads={hidden // 128}"
            shape += " model.vocabulary=50368 model.gradient_type=bf16"
        preset, fabric = FABRICS[self.gpu]
        return ["run", "--model", base, "--preset", preset] + set_flags(
            f"{shape} {fabric} node.gpu={self.gpu} node.gpus={GPUS_IN_NODE} fabric.topology=rail "
            f"parallel.data={nodes * GPUS_IN_NODE} parallel.tensor=1 parallel.pipeline=1 "
            f"parallel.zero=3 model.sequence={self.sequence} model.micro_batch={self.micro_batch} "
            f"model.micro_batches={self.micro_batches} model.recompute={self.recompute} "
            f"model.efficiency={efficiency:.5f}"
        )

    def step_ns(self, nodes: int, tokens_per_s: int) -> float:
        tokens = int(self.sequence) * int(self.micro_batch) * int(self.micro_batches)
        return 1e9 * nodes * GPUS_IN_NODE * tokens / tokens_per_s


@dataclass(frozen=True)
class Prediction:
    series: Series
    efficiency: float
    base_nodes: int
    nodes: int
    # Each is the error of a step's time.
    simulated: float
    without_communication: float


def load_series() -> dict[Series, dict[int, float]]:
    """The measured step times, by the number of nodes."""
    found: dict[Series, dict[int, float]] = {}
    with (FOLDER / "weak_scaling.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            nodes, rate = int(row.pop("nodes")), int(row.pop("tokens_per_s"))
            series = Series(**row)
            found.setdefault(series, {})[nodes] = series.step_ns(nodes, rate)
    return found


def efficiency_of(simulator: Simulator, series: Series, nodes: int, measured: float) -> float:
    efficiency = 0.5
    for _ in range(10):
        result = simulator.run(series.command(nodes, efficiency))
        compute, excess = result["step"]["compute_ns"], result["time_ns"] - measured
        if abs(excess) < PRECISION * measured:
            return efficiency
        efficiency *= compute / (compute - excess)
    raise SimulationError(f"no efficiency gives the smallest run of {series}")


def predict(simulator: Simulator, series: Series, measured: dict[int, float]) -> list[Prediction]:
    base, *larger = sorted(measured)
    efficiency = efficiency_of(simulator, series, base, measured[base])
    predictions = []
    for nodes in larger:
        step = simulator.run(series.command(nodes, efficiency))["time_ns"]
        errors = step / measured[nodes] - 1, measured[base] / measured[nodes] - 1
        predictions.append(Prediction(series, efficiency, base, nodes, *errors))
    return predictions


def summary_of(predictions: list[Prediction]) -> str:
    cells = [str(len(predictions))]
    for errors in zip(*((each.simulated, each.without_communication) for each in predictions)):
        cells += [
            f"{statistics.median(abs(error) for error in errors):.1%}",
            f"{max(errors, key=abs):+.1%}",
        ]
    return " | ".join(cells)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the inflight program")
    parser.add_argument("--only", default="", help="a part of a model's name")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    options = parser.parse_args()
    simulator = Simulator(options.program, [], None)
    chosen = {key: times for key, times in load_series().items() if options.only in key.model}
    groups: dict[str, list[Prediction]] = {}
    with ThreadPoolExecutor(options.jobs) as pool:
        for predictions in pool.map(lambda key: predict(simulator, key, chosen[key]), chosen):
            for each in predictions:
                series = each.series
                groups.setdefault(f"{series.set}, {series.gpu}", []).append(each)
                print(
                    f"{series.set} {series.gpu} {series.model} {series.variant}, efficiency "
                    f"{each.efficiency:.3f}, {each.base_nodes} to {each.nodes} nodes: "
                    f"{each.simulated:+.1%}, or {each.without_communication:+.1%} without "
                    "communication",
                    flush=True,
                )
    print("| Set | Runs | Median error | Worst | Without communication, median | Worst |")
    for name, predictions in groups.items():
        print(f"| {name} | {summary_of(predictions)} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
