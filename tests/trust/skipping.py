#!/usr/bin/env python3
"""Runs random scenarios with skipping and with --exact, and compares them.

The whole time and the summed transfer time must agree within 1%, and the bytes on the cables within
5%. The verdict must be the same, unless the exact run has that cause close behind its first.

Some scenarios are chaotic: the exact run itself moves by more than that when its ranks start a few
nanoseconds apart. So a miss is run again both ways with such skews. It is counted apart, and does
not fail, if the exact runs scatter by more than the tolerance and the two ranges overlap.
"""

import argparse
import json
import math
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from program import ROOT, flags, result_of, run

TOLERANCE = 0.01
BYTES_TOLERANCE = 0.05
CLOSE_SHARES = 0.1
# The verdict names latency when no resource has one of these shares, by its kind.
LEAST_SHARES = (0.15, 0.5)
NUDGES_NS = (2, 5, 9, 14, 20)

INFINIBAND = ["quantum2", "quantum2", "quantum-x800", "sharp-800g"]
ETHERNET = ["roce", "spectrum-x"]
# The number of GPUs, of those in a node, and the settings.
SHAPES = [
    (4, 1, "fabric.nodes=4"),
    (8, 1, "fabric.nodes=8"),
    (16, 1, "fabric.nodes=16"),
    (8, 1, "fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=3"),
    (16, 1, "fabric.nodes=16 fabric.nodes_per_leaf=4 fabric.oversubscription=2"),
    (12, 1, "fabric.nodes=12 fabric.nodes_per_leaf=2 fabric.levels=3"),
    (12, 1, "fabric.nodes=12 fabric.topology=dragonfly"),
    (8, 2, "fabric.nodes=4 fabric.topology=rail node.gpus=2 fabric.nodes_per_leaf=2"),
    (16, 4, "fabric.nodes=4 node.gpus=4"),
    (16, 8, "fabric.nodes=2 node.gpus=8 fabric.topology=rail"),
]
# Each with the presets that it applies to, and the settings to choose from.
HARDSHIPS = {
    "none": (INFINIBAND + ETHERNET, [""]),
    "buffers": (INFINIBAND, ["switch.vl_buffer=12KiB", "link.length=500m", "hca.rx_buffer=9KiB"]),
    "alus": (INFINIBAND, ["sharp.alu.count=2", "sharp.buffer=32KiB", "sharp.memory.banks=2"]),
    "dcqcn": (ETHERNET, ["hca.congestion_control=dcqcn"]),
    "pfc": (ETHERNET, ["hca.congestion_control=none switch.buffer.alpha=1/128"]),
    "stragglers": (
        INFINIBAND + ETHERNET,
        ["collective.stragglers=1:20us", "collective.stragglers=2:300us", "collective.skew=10us"],
    ),
    "faults": (INFINIBAND + ETHERNET, ["fabric.faults=NODE:rate=100Gb/s@TIME"]),
}
WORKLOADS = ["collective", "collective", "step", "step", "overlap", "incast", "tenants", "capture"]


@dataclass(frozen=True)
class Case:
    number: int
    workload: str
    hardship: str
    command: str
    files: dict[str, str]


def draw_algorithm(dice: random.Random, hardship: str) -> str:
    algorithms = "auto ring ring tree pat sharp sharp collnet_chain nvls nvls_tree"
    return "sharp" if hardship == "alus" else dice.choice(algorithms.split())


def draw_model(dice: random.Random, layers: int, volume: float) -> str:
    """A transformer with about `volume` bytes of gradients."""
    hidden = 64 * max(round(math.sqrt(volume / layers / 48) / 64), 2)
    return (
        f"model.layers={layers} model.hidden={hidden} model.heads=8 model.vocabulary=1024 "
        f"model.sequence={dice.choice([256, 512])} model.efficiency={dice.choice([0.005, 0.05, 0.5])}"
    )


def draw_step(dice: random.Random, gpus: int, volume: float, overlaps: bool) -> str:
    layouts = [
        f"parallel.data={gpus} parallel.zero=3",
        f"parallel.data={gpus} parallel.bucket=1MiB",
        f"parallel.data={gpus // 2} parallel.pipeline=2 parallel.zero=1 model.micro_batches=8",
        f"parallel.data={gpus // 4} parallel.pipeline=4 model.micro_batches=12",
        f"parallel.data={gpus // 4} parallel.tensor=2 parallel.pipeline=2 model.micro_batches=4",
        f"parallel.data={gpus} parallel.expert=4 model.experts=4 model.top_k=2",
    ]
    overlapping = [
        f"parallel.data={gpus // 2} parallel.tensor=2 parallel.zero=3 parallel.prefetch=2",
        f"parallel.data={gpus} parallel.zero=3 parallel.shards={gpus // 2}",
        f"parallel.data={gpus} parallel.zero=3 collective.compute_slowdown=1",
        f"parallel.data={gpus} parallel.expert=2 model.experts=2 model.top_k=1 parallel.zero=2",
    ]
    layout = dice.choice(overlapping if overlaps else layouts)
    return f"{draw_model(dice, dice.choice([8, 12, 24]), volume)} {layout}"


def incast_table(dice: random.Random, gpus: int, volume: float) -> str:
    """All ranks send to the first, again and again."""
    rounds = dice.choice([1, 12])
    size = int(4 * volume / rounds)
    rows = ["inflight,1", f"ranks,{gpus}", "ranks,operation,time,size,peer,stream"]
    for _ in range(rounds):
        for rank in range(1, gpus):
            rows += [
                f"{rank},compute,50us",
                f"{rank},send,,{size},0",
                f"0,receive,,,{rank},s{rank}",
            ]
    return "\n".join(rows) + "\n"


def tenants(dice: random.Random, gpus: int, in_node: int, volume: float, hardship: str) -> str:
    """Two jobs on alternate nodes, so that they share cables."""
    jobs = []
    for job in range(2):
        layout = f"parallel.data={gpus // 2} parallel.zero={dice.choice([0, 3])}"
        words = f"{draw_model(dice, dice.choice([2, 8]), volume / 2)} {layout}".split()
        jobs.append(
            dict(word.split("=") for word in words)
            | {
                "name": f"job{job}",
                "model": "custom",
                "algo": draw_algorithm(dice, hardship),
                "replay.nodes": ",".join(map(str, range(job, gpus // in_node, 2))),
                "replay.repeat": dice.choice([1, 3]),
                "replay.start": f"{job * dice.choice([0, 150])}us",
            }
        )
    return json.dumps({"version": 1, "jobs": jobs})


def draw_case(number: int, dice: random.Random, mib: int) -> Case:
    workload, hardship = dice.choice(WORKLOADS), dice.choice(list(HARDSHIPS))
    presets, choices = HARDSHIPS[hardship]
    gpus, in_node, shape = dice.choice(SHAPES)
    volume = mib * 2**20 / gpus * dice.uniform(0.5, 1.5)
    settings = f"{shape} {dice.choice(choices)}"
    settings = settings.replace("NODE", "node1" if in_node == 1 else "node1_hca0")
    settings = settings.replace("TIME", f"{dice.randint(100, 2000)}us")
    if dice.random() < 0.7:
        settings += f" collective.chunk={dice.choice(['32KiB', '128KiB'])}"
        settings += f" collective.channels={in_node * dice.choice([1, 2])}"
    algorithm = f" --algo {draw_algorithm(dice, hardship)}"
    files = {}
    if workload == "collective":
        kinds = "all_reduce all_reduce all_gather reduce_scatter alltoall sendrecv broadcast reduce"
        command = f"collective {dice.choice(kinds.split())} -b {int(2 * volume)}{algorithm}"
        command += dice.choice([" -n 1 -w 0", " -n 1 -w 0", " -n 2 -w 0"])
    elif workload == "incast":
        files["incast.csv"] = incast_table(dice, gpus, volume)
        command = "run --trace incast.csv"
    elif workload == "tenants":
        files["jobs.yaml"] = tenants(dice, gpus, in_node, volume, hardship)
        command = "run --jobs jobs.yaml"
    elif workload == "capture":
        trace = ROOT / "traces/samples" / dice.choice(["cpu_ddp", "ddp_gradients.json"])
        command = f"run --trace {trace} --mirror {gpus} --repeat {dice.randint(3, 8)}{algorithm}"
    else:
        command = f"run --model custom{algorithm}"
        settings += " " + draw_step(dice, gpus, volume, workload == "overlap")
    command += f" --preset {dice.choice(presets)}{flags(settings)} --seed {dice.randrange(1000)}"
    return Case(number, workload, hardship, command, files)


def figures_of(result: dict[str, Any]) -> dict[str, float]:
    calls = result.get("collectives", [])
    return {
        "time": result["time_ns"],
        "transfer": sum(call["end_ns"] - call["start_ns"] for call in calls)
        + sum(row["time_ns"] for row in result.get("rows", [])),
        "bytes": sum(result["tier_bytes"].values()),
    }


def verdicts_agree(verdict: dict[str, Any], exact: dict[str, Any]) -> bool:
    for one, other in ((verdict, exact), (exact, verdict)):
        is_borderline = any(abs(other["share"] - least) < TOLERANCE for least in LEAST_SHARES)
        if one["kind"] == "latency" and is_borderline:
            return True
    return any(
        cause["kind"] == verdict["kind"] and cause["share"] >= exact["share"] - CLOSE_SHARES
        for cause in [exact, *exact["others"]]
    )


@dataclass(frozen=True)
class Outcome:
    case: Case
    errors: dict[str, float]
    share: float
    has_other_verdict: bool
    faults: list[str]
    is_chaotic: bool
    seconds: tuple[float, float]


def tolerance_of(key: str) -> float:
    return BYTES_TOLERANCE if key == "bytes" else TOLERANCE


def nudged(case: Case, flag: str, folder: Path) -> list[dict[str, Any]]:
    skew = 10_000 if "collective.skew=10us" in case.command else 0
    return [
        result_of(f"{case.command} --set collective.skew={skew + nudge}ns {flag}", folder)
        for nudge in NUDGES_NS
    ]


def judge_miss(
    misses: list[str], results: list[dict[str, Any]], exacts: list[dict[str, Any]]
) -> tuple[list[str], bool]:
    """Returns what was missed, and whether chaos explains it. Each list begins with the miss."""
    faults, is_chaotic = [], True
    for key in misses:
        if key == "verdict":
            kinds = [[each["bottleneck"]["kind"] for each in side] for side in (results, exacts)]
            faults.append(f"the verdict is {kinds[0][0]}, not {kinds[1][0]}")
            is_chaotic &= kinds[0][0] in kinds[1]
            continue
        first = figures_of(exacts[0])[key]
        ours, theirs = (
            [figures_of(each)[key] / first - 1 for each in side] for side in (results, exacts)
        )
        faults.append(
            f"{key} is off by {ours[0]:+.2%} (nudged {min(ours):+.2%} to {max(ours):+.2%}, "
            f"exact {min(theirs):+.2%} to {max(theirs):+.2%})"
        )
        is_chaotic &= max(theirs) - min(theirs) > tolerance_of(key)
        is_chaotic &= min(ours) <= max(theirs) and min(theirs) <= max(ours)
    return faults, is_chaotic


def compare_in(folder: Path, number: int, mib: int) -> Outcome:
    dice = random.Random(number)
    while True:
        case = draw_case(number, dice, mib)
        for file, text in case.files.items():
            (folder / file).write_text(text, encoding="utf-8")
        done = run(f"{case.command} --exact --json", folder)
        # A combination that the program refuses does not count.
        if done.returncode != 2:
            break
    skipping = run(f"{case.command} --json", folder)
    if done.returncode != 0 or skipping.returncode != 0:
        return Outcome(case, {}, 0, False, [done.stderr + skipping.stderr], False, (0, 0))
    exact, result = json.loads(done.stdout), json.loads(skipping.stdout)
    expected = figures_of(exact)
    errors = {key: value / expected[key] - 1 for key, value in figures_of(result).items()}
    misses = [key for key, error in errors.items() if abs(error) > tolerance_of(key)]
    if not verdicts_agree(result["bottleneck"], exact["bottleneck"]):
        misses.append("verdict")
    faults: list[str] = []
    is_chaotic = False
    if misses:
        results = [result, *nudged(case, "", folder)]
        faults, is_chaotic = judge_miss(misses, results, [exact, *nudged(case, "--exact", folder)])
    kinds = result["bottleneck"]["kind"], exact["bottleneck"]["kind"]
    seconds = result["host"]["cpu_s"], exact["host"]["cpu_s"]
    share = result["skipped"]["share"]
    return Outcome(case, errors, share, kinds[0] != kinds[1], faults, is_chaotic, seconds)


def compare(number: int, mib: int) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        return compare_in(Path(name), number, mib)


def summary_of(name: str, outcomes: list[Outcome]) -> str:
    worst = [max(abs(each.errors.get(key, 0)) for each in outcomes) for key in ("time", "transfer")]
    cells = [
        name,
        str(len(outcomes)),
        str(sum(each.share > 0 for each in outcomes)),
        f"{sum(each.share for each in outcomes) / len(outcomes):.0%}",
        str(sum(each.is_chaotic for each in outcomes)),
        str(sum(bool(each.faults) and not each.is_chaotic for each in outcomes)),
        *(f"{error:.2%}" for error in worst),
        str(sum(each.has_other_verdict for each in outcomes)),
    ]
    return "| " + " | ".join(cells) + " |"


def print_table(outcomes: list[Outcome]) -> None:
    print(
        "| Cases | Runs | That skipped | Mean share | Chaotic misses | Other misses | Worst time "
        "| Worst transfer time | Other verdict |"
    )
    for name in [*dict.fromkeys(WORKLOADS), *HARDSHIPS]:
        if some := [each for each in outcomes if name in (each.case.workload, each.case.hardship)]:
            print(summary_of(name, some))
    print(summary_of("all", outcomes))
    skipping, exact = (sum(each.seconds[index] for each in outcomes) for index in (0, 1))
    print(f"{skipping:.0f} s of CPU time with skipping, and {exact:.0f} s without")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--mib", type=int, default=1024, help="about how much all ranks send")
    parser.add_argument("--verbose", action="store_true", help="show every case")
    options = parser.parse_args()
    cases = range(options.first, options.first + options.cases)
    outcomes = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for outcome in pool.map(compare, cases, len(cases) * [options.mib]):
            outcomes.append(outcome)
            if outcome.faults or options.verbose:
                verdict = "; ".join(outcome.faults) or "agrees"
                verdict += "; chaotic" * outcome.is_chaotic
                print(
                    f"case {outcome.case.number}, {outcome.share:.0%} skipped, {verdict}: "
                    f"inflight {outcome.case.command}",
                    flush=True,
                )
    print_table(outcomes)
    # Runs that skip nothing agree whatever the method does.
    has_skipped = sum(each.share > 0 for each in outcomes) >= len(outcomes) / 3
    return int(any(each.faults and not each.is_chaotic for each in outcomes) or not has_skipped)


if __name__ == "__main__":
    sys.exit(main())
