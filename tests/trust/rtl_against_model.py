"""Runs the same traffic through the model and through the RTL switch and reducer.

    python3 tests/trust/rtl_against_model.py [--quick]

The model has the settings of docs/examples/rtl_switch.yaml. It prints the tables of
docs/rtl-switch.md, and ends with 1 if the two differ by more than that page allows.
"""

import argparse
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import Any

from program import result_of

SETTINGS = " --config docs/examples/rtl_switch.yaml --exact"
SWITCH = " --rtl switch:drive"
THROUGHPUT_TOLERANCE = 0.02
LATENCY_TOLERANCE = 0.10
# A sweep's knee is its first step within this of its best.
KNEE = 0.02

# Each takes 21.2 ns of the wire, and 17 + 3 cycles of the crossbar, which is then nearly full. The
# two crossbars are different designs there, so the latency is shown and not judged.
SHORT_PACKETS = "uniform, load 0.9, 1 KiB"
ALL_PAIRS = "".join(f" --flow {a}:{b}" for a in range(8) for b in range(8) if a != b)
LOADS = {
    "uniform, load 0.5": "traffic uniform --load 0.5",
    "uniform, load 0.9": "traffic uniform --load 0.9",
    "uniform, load 1": "traffic uniform",
    SHORT_PACKETS: "traffic uniform --load 0.9 --message 1K --set switch.speedup=1.06",
    "incast of 7": "traffic incast",
    "all to all, writes": "traffic flows" + ALL_PAIRS,
}
QUICK_LOADS = ["uniform, load 0.5", "incast of 7"]


def both(command: str, rtl: str = SWITCH) -> list[dict[str, Any]]:
    return [result_of(command + SETTINGS + more) for more in ("", rtl)]


def agree(pair: Sequence[float], tolerance: float) -> bool:
    return abs(pair[0] - pair[1]) <= tolerance * pair[1]


def compare_unloaded() -> list[str]:
    faults = []
    for size in ("8", "300", "4K"):
        results = both(f"traffic flows --flow 0:5 --size {size}")
        model, rtl = (result["latency"]["max_ns"] for result in results)
        print(f"One packet of {size}: {model} ns in the model, {rtl} ns through the RTL")
        if model != rtl:
            faults.append(f"one packet of {size}")
    return faults


def compare_loads(names: Sequence[str], duration: str, seeds: int) -> list[str]:
    faults = []
    print("\n| Load | Throughput, model | RTL | p99 in ns, model | RTL |\n|---|--:|--:|--:|--:|")
    for name in names:
        command = f"{LOADS[name]} --duration {duration} --seed "
        runs = list(zip(*(both(command + str(seed + 1)) for seed in range(seeds))))
        shares = [statistics.mean(run["throughput"] for run in side) for side in runs]
        p99s = [statistics.mean(run["latency"]["p99_ns"] for run in side) for side in runs]
        print(f"| {name} | {shares[0]:.3f} | {shares[1]:.3f} | {p99s[0]:,.0f} | {p99s[1]:,.0f} |")
        is_as_late = agree(p99s, LATENCY_TOLERANCE) or name == SHORT_PACKETS
        if not agree(shares, THROUGHPUT_TOLERANCE) or not is_as_late:
            faults.append(name)
    return faults


def compare_knees(
    key: str, steps: Sequence[str], command: str, rtl: str, rate: Callable[[dict[str, Any]], float]
) -> list[str]:
    print(f"\n| `{key}` | " + " | ".join(steps) + " | Knee |\n|---|" + "--:|" * (len(steps) + 1))
    knees = []
    sides = zip(*(both(f"{command} --set {key}={step}", rtl) for step in steps))
    for name, results in zip(("Model", "RTL"), sides):
        rates = [rate(result) for result in results]
        knees.append(next(s for s, r in zip(steps, rates) if r >= (1 - KNEE) * max(rates)))
        print(f"| {name}, Gb/s | " + " | ".join(f"{r:.0f}" for r in rates) + f" | {knees[-1]} |")
    return [] if knees[0] == knees[1] and knees[0] not in (steps[0], steps[-1]) else [key]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer and shorter runs")
    quick = parser.parse_args().quick
    faults = compare_unloaded()
    faults += compare_loads(*((QUICK_LOADS, "40us", 2) if quick else (list(LOADS), "200us", 3)))
    faults += compare_knees(
        "switch.vl_buffer",
        [f"{size}KiB" for size in ((10, 14, 18, 22) if quick else (6, 10, 14, 18, 22, 26, 30))],
        "traffic permutation --duration 20us",
        SWITCH,
        lambda result: 400 * result["throughput"],
    )
    faults += compare_knees(
        "sharp.alu.count",
        [str(count) for count in (range(2, 6) if quick else range(1, 9))],
        "collective all_reduce --algo sharp -n 1 -w 0 --set node.channel_rate=800Gb/s"
        + (" -b 2M --set fabric.nodes=5" if quick else " -b 8M"),
        SWITCH + " --rtl reducer:drive",
        lambda result: 8 * result["rows"][0]["algbw_GBps"],
    )
    if faults:
        print("\nThe two differ in: " + "; ".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
