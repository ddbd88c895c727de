#!/usr/bin/env python3
"""Random collectives, GPUs, nodes and presets, each over a sweep of sizes.

Two properties must hold: a faster link never slows a call by over 10%, and a call never takes longer
than one of twice its size. NCCL's own rules make such steps, where they change the algorithm, the
protocol, the channels or the chunk. So a pair is excused if its two calls were tuned differently,
and the property holds once both have the same tuning.

One more step is not NCCL's. A RoCE link that is faster than PCIe fills the receiver's queue, and
DCQCN then cuts the rate too far. That is excused if the property holds without DCQCN.
"""

import argparse
import collections
import itertools
import random
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from program import flags, result_of

SLOWER_BY_A_LINK = 1.10
# Calls that are all latency take the same time, but for where their packets happen to queue.
SLOWER_THAN_TWICE = 1.01
MOST_EXCUSED = 0.05  # A share of all pairs.

LINK_GBPS = {
    "quantum": 200,
    "quantum2": 400,
    "quantum-x800": 800,
    "sharp-800g": 800,
    "roce": 400,
    "spectrum-x": 400,
}
NVLINK_GBYTES = {"v100": 150, "a100": 300, "h100": 450, "h200": 450, "b200": 900, "gb200": 900}
SHAPES = [
    (1, 2),
    (1, 4),
    (1, 8),
    (2, 1),
    (2, 2),
    (2, 4),
    (2, 8),
    (3, 4),
    (4, 1),
    (4, 8),
    (5, 2),
    (8, 1),
    (8, 4),
    (16, 1),
    (32, 1),
]
ALGORITHMS = {
    "all_reduce": ["auto", "auto", "auto", "ring", "tree", "sharp"],
    "all_gather": ["auto", "auto", "ring", "sharp"],
    "reduce_scatter": ["auto", "auto", "ring", "sharp"],
    "alltoall": ["auto"],
    "sendrecv": ["auto"],
    "broadcast": ["auto"],
    "reduce": ["auto"],
}
TUNING = ("algorithm", "variant", "protocol", "channels", "chunk_bytes", "tree")

Row = dict[str, Any]


@dataclass(frozen=True)
class Call:
    kind: str
    options: str
    algorithm: str
    size: int

    def command(self, sizes: str = "") -> str:
        return (
            f"collective {self.kind} -b {self.size}{sizes} --algo {self.algorithm} {self.options}"
        )

    def with_settings(self, settings: str) -> "Call":
        return replace(self, options=self.options + flags(settings))

    def sweep(self, largest: int) -> list[tuple["Call", Row]]:
        rows = result_of(self.command(f" -e {largest}"))["rows"]
        return [(replace(self, size=self.size << index), row) for index, row in enumerate(rows)]

    def time(self) -> float:
        return result_of(self.command())["rows"][0]["time_ns"]

    def time_as(self, row: Row, channels: int) -> float:
        """With the tuning of `row`, but at most that many channels."""
        forced = replace(self, algorithm=row.get("variant", row["algorithm"])).with_settings(
            f"collective.protocol={row['protocol']} collective.channels={channels} "
            f"collective.chunk={min(max(row['chunk_bytes'], 256), 64 << 20)}"
        )
        if row["algorithm"] == "pairwise":
            forced = forced.with_settings("collective.channels_per_net_peer=2")
        if "tree" in row:
            threshold = "0B" if row["tree"] == "streaming" else "1GiB"
            forced = forced.with_settings(f"sharp.llt.threshold={threshold}")
        return forced.time()


def draw(dice: random.Random, most_bytes: int) -> tuple[Call, str, int]:
    """The first call of a sweep, the setting that makes a link faster, and the largest size."""
    kind = dice.choice([*ALGORITHMS, "all_reduce", "all_reduce", "all_gather"])
    preset = dice.choice(list(LINK_GBPS))
    gpu = dice.choice(list(NVLINK_GBYTES))
    nodes, gpus = dice.choice(SHAPES)
    settings = f"node.gpu={gpu} fabric.nodes={nodes} node.gpus={gpus} node.nvlink.domain={gpus}"
    if nodes > 1 and gpus > 1 and dice.random() < 0.7:
        settings += f" fabric.topology=rail node.hcas={gpus}"
    speedup = dice.choice([1.25, 2])
    if nodes == 1 or (gpus > 1 and dice.random() < 0.25):
        faster = f"node.nvlink.rate={round(NVLINK_GBYTES[gpu] * speedup)}GB/s"
    else:
        rate = LINK_GBPS[preset] // dice.choice([1, 2, 4])
        settings += f" link.rate={rate}Gb/s"
        faster = f"link.rate={round(rate * speedup)}Gb/s"
    first = dice.choice([1024, 1024, 1280, 1536])
    senders = nodes * gpus if kind == "alltoall" and nodes > 1 else nodes
    call = Call(kind, f"--preset {preset}{flags(settings)}", dice.choice(ALGORITHMS[kind]), first)
    return call, faster, most_bytes // senders


def is_held_by_dcqcn(call: Call) -> bool:
    result = result_of(call.command())
    outruns_pcie = any("PCIe carries" in warning for warning in result["warnings"])
    return outruns_pcie and result["config"]["hca.congestion_control"] == "dcqcn"


def judge(slow: tuple[Call, Row], fast: tuple[Call, Row], limit: float) -> tuple[str, str]:
    """Whether `slow` takes over `limit` times as long as `fast`, which has more to do."""
    (slow_call, slow_row), (fast_call, fast_row) = slow, fast
    ratio = slow_row["time_ns"] / fast_row["time_ns"]
    if ratio <= limit:
        return "held", ""
    text = f"{ratio - 1:.1%} slower"
    for call, row in (slow, fast):
        how = " ".join(str(row[key]) for key in TUNING if key in row)
        text += f"\n  {row['time_ns'] / 1e3:.2f} us, {how}: inflight {call.command()}"
    changed = [key for key in TUNING if slow_row.get(key) != fast_row.get(key)]
    # The lower count of channels gives both the same. The higher keeps a tree's two halves.
    if changed and any(
        slow_call.time_as(fast_row, channels) <= limit * fast_call.time_as(fast_row, channels)
        for channels in sorted({slow_row["channels"], fast_row["channels"]})
    ):
        return f"excused by the {changed[0].removesuffix('_bytes')}", text
    if is_held_by_dcqcn(slow_call):
        plain = [
            call.with_settings("hca.congestion_control=none") for call in (slow_call, fast_call)
        ]
        if plain[0].time() <= limit * plain[1].time():
            return "excused by DCQCN", text
    return "FAILED", text


def check(case: int, most_bytes: int) -> Iterator[tuple[str, str]]:
    call, faster_link, largest = draw(random.Random(case), most_bytes)
    usual, faster = call.sweep(largest), call.with_settings(faster_link).sweep(largest)
    for pair in zip(faster, usual, strict=True):
        yield judge(*pair, SLOWER_BY_A_LINK)
    for sweep in (usual, faster):
        for pair in itertools.pairwise(sweep):
            yield judge(*pair, SLOWER_THAN_TWICE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--mib", type=int, default=256, help="the most that all nodes send")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="also show what was excused")
    options = parser.parse_args()
    cases = range(options.first, options.first + options.cases)
    outcomes: collections.Counter[str] = collections.Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda case: list(check(case, options.mib << 20)), cases)
        for case, pairs in zip(cases, results, strict=True):
            for outcome, text in pairs:
                outcomes[outcome] += 1
                if outcome == "FAILED" or (text and options.verbose):
                    print(f"case {case}, {outcome}: {text}", flush=True)
    print(", ".join(f"{count} {name}" for name, count in outcomes.most_common()))
    return int(outcomes["FAILED"] > 0 or outcomes["held"] < (1 - MOST_EXCUSED) * outcomes.total())


if __name__ == "__main__":
    sys.exit(main())
