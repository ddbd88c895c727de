#!/usr/bin/env python3
"""Random presets, topologies, settings, faults and workloads, all with payload.

The program's own checks are the property: every element is right, every packet, credit and slot is
back, and every cable kept the link protocol. Settings are drawn from the program's reference, so a
new one is soaked without a word here. A combination that it refuses does not count.
"""

import argparse
import collections
import json
import random
import re
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from program import PROGRAM, flags, run

ETHERNET = ["roce", "spectrum-x"]
INFINIBAND = ["quantum2", "quantum2", "quantum", "quantum-x800", "sharp-800g"]
SHAPES = [
    "fabric.nodes=2 fabric.topology=back_to_back",
    "fabric.nodes=3",
    "fabric.nodes=7 switch.split=2",
    "fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=3",
    "fabric.nodes=12 fabric.nodes_per_leaf=4 fabric.oversubscription=2",
    "fabric.nodes=12 fabric.nodes_per_leaf=2 fabric.levels=3",
    "fabric.nodes=4 fabric.topology=rail node.gpus=2 fabric.nodes_per_leaf=2",
    "fabric.nodes=2 node.gpus=8",
    "fabric.nodes=12 fabric.topology=dragonfly",
]
# What the reference cannot list: registered names, texts, and sizes whose default is auto or 0.
EXTRAS = {
    "fabric.routing": "static ecmp flowlet adaptive",
    "fabric.failed_uplinks": "0.2",
    "hca.congestion_control": "none becn dcqcn swift",
    "hca.reorder_window": "16 300",
    "hca.rx_buffer": "5KiB 40KiB",
    "hca.tx_buffer": "5KiB 256KiB",
    "hca.tenant_rates": "0:20Gb/s",
    "switch.allocator": "round_robin oldest_first",
    "switch.shared_buffer": "64KiB",
    "switch.fecn.threshold": "4KiB",
    "switch.buffer.alpha": "1/128 inf",
    "switch.buffer.headroom": "5KiB 100KiB",
    "switch.load_grade": "200ns",
    "switch.notification_interval": "500ns",
    "switch.pfc.watchdog": "20us",
    "link.credit_interval": "300ns",
    "link.credit_bits": "9 12",
    "link.pfc.priorities": "none",
    "link.uplink.rate": "100Gb/s 800Gb/s",
    "sharp.alu.cycles": "bf16:3",
    "sharp.slots": "1 7",
    "collective.channels": "1 3 16",
    "collective.chunk": "5000B 32KiB",
    "collective.skew": "30us",
    "collective.stragglers": "1:20us",
    "collective.sl": "1",
    "collective.compute_slowdown": "0.5",
}
SECTIONS = ("link.", "switch.", "sharp.", "hca.", "pcie.", "host.", "node.", "collective.")
MOST_CPU_SECONDS = 300


@dataclass(frozen=True)
class Setting:
    key: str
    default: str
    takes: str

    def draw(self, dice: random.Random) -> str | None:
        if self.key in EXTRAS:
            return dice.choice(EXTRAS[self.key].split())
        if re.fullmatch(r"[\w.]+(, [\w.]+)+", self.takes):
            return dice.choice(self.takes.split(", "))
        number = re.fullmatch(r"([0-9.]+)(\D*)", self.default)
        if not number or " to " not in self.takes or float(number[1]) == 0:
            return None
        power = dice.randint(-4, 4) if "power" in self.takes else dice.uniform(-4, 4)
        value = float(number[1]) * 2**power
        is_whole = "." not in number[1] and number[2] in ("", "B", "ps")
        return f"{round(value) if is_whole else round(value, 4)}{number[2]}"


def model_settings(program: str = PROGRAM) -> list[Setting]:
    reference = subprocess.check_output([program, "config", "--reference"], text=True)
    rows = re.findall(r"^\| `(.+?)` \| `(.*?)` \| (.*?) \|", reference, re.MULTILINE)
    return [Setting(*row) for row in rows if row[0].startswith(SECTIONS) or row[0] in EXTRAS]


def draw_workload(dice: random.Random) -> str:
    pick = dice.choice
    algorithms = "auto ring tree sharp sharp sharp collnet_chain collnet_direct nvls nvls_tree"
    algorithm = " --algo " + pick(algorithms.split())
    kind = pick(3 * ["all_reduce"] + ["all_gather", "reduce_scatter", "alltoall", "sendrecv"])
    kind = pick([kind, kind, kind, "broadcast -r 1", "reduce -r 1", "barrier"])
    arithmetic = pick(["fp32", "bf16", "fp16 -o avg", "fp8_e4m3", "fp64 -o max", "int32 -o bxor"])
    size = int(2 ** dice.uniform(3, 19))
    collective = f"collective {kind} -b {size} -d {arithmetic}{algorithm}"
    pattern = pick(["uniform", "permutation", "incast", "multicast"])
    length = pick([f"--size {size}", "--size 10K --message 100", "--duration 15us --load 0.6"])
    test = pick(["write_bw -q 3", "send_bw", "read_bw", "write_bw -b", "send_lat", "read_lat"])
    layout = pick(["parallel.zero=3", "parallel.pipeline=2", "model.experts=4 parallel.expert=2"])
    step = "model.layers=2 model.hidden=32 model.ffn=64 model.heads=2 model.kv_heads=2 "
    step += "model.vocabulary=64 model.sequence=16 model.micro_batches=2 parallel.tensor=1 "
    step += "parallel.pipeline=1 parallel.data=2 " + layout
    return pick(
        [
            *4 * [collective],
            f"{collective} --background {pick(['permutation', 'incast'])} --background-load 0.1",
            f"traffic {pattern} {length}",
            f"traffic {pattern} {length} --flow 1:0:1 --flow 0:1:2",
            f"perftest {test} -s {size // 8 + 1} -n 12",
            f"run --model llama-70b{flags(step)}{algorithm}",
            f"run --trace traces/samples/incast{algorithm}" if dice.random() < 0.2 else collective,
        ]
    )


def draw_fault(dice: random.Random, shape: str) -> str:
    place = "node1_hca0" if "node.gpus" in shape else "node1"
    if "nodes_per_leaf=4" in shape and dice.random() < 0.7:
        place = "leaf0.port5"
    start = dice.randint(1, 25)
    return dice.choice(
        [
            f"link.bit_error_rate={dice.choice(['1e-8', '2e-7'])}",
            f"fabric.faults={place}:down@{start}us,{place}:up@{start + dice.randint(1, 40)}us",
            f"fabric.faults={place}:rate=25Gb/s@{start}us",
            f"fabric.faults={place}:ber=1e-6@{start}us,{place}:ber=0@{start + 20}us",
        ]
    )


def draw_command(dice: random.Random, settings: list[Setting]) -> str:
    shape = dice.choice(SHAPES)
    words = [shape, "fabric.check_links=true hca.timeout=2ms fabric.reroute_delay=5us"]
    for setting in dice.sample(settings, dice.choice([2, 8, 20])):
        if value := setting.draw(dice):
            words.append(f"{setting.key}={value}")
    if dice.random() < 0.4:
        words.append(draw_fault(dice, shape))
    preset = dice.choice(ETHERNET + INFINIBAND)
    extra = dice.choice(
        12 * [""] + [" --counters", " --rtl credit@node0*:drive", " --rtl responder"]
    )
    return (
        f"{draw_workload(dice)} --preset {preset}{flags(' '.join(words))}{extra}"
        f" --payload --seed {dice.randrange(1000)}"
    )


def soak(case: int, settings: list[Setting]) -> tuple[str, int, str]:
    """The outcome, the elements checked, and what went wrong."""
    dice = random.Random(case)
    for _ in range(200):
        command = draw_command(dice, settings)
        done = run(command + " --json", caps={resource.RLIMIT_CPU: MOST_CPU_SECONDS})
        if done.returncode != 2:
            break
    if done.returncode == 0:
        return "finished", json.loads(done.stdout)["payload"]["checked"], ""
    message = re.sub(r"^warning: .*\n", "", done.stderr, flags=re.MULTILINE)
    # A real HCA gives up too, where its timeout or its retries are too few for the fabric.
    if done.returncode == 3 and "hca.retries is" in message:
        return "ran out of retries", 0, f"case {case}: inflight {command}\n{message}"
    return "FAILED", 0, f"case {case}, exit code {done.returncode}: inflight {command}\n{message}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="also show what ran out of retries")
    options = parser.parse_args()
    cases = range(options.first, options.first + options.cases)
    outcomes: collections.Counter[str] = collections.Counter()
    elements = 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for outcome, checked, text in pool.map(soak, cases, len(cases) * [model_settings()]):
            outcomes[outcome] += 1
            elements += checked
            if outcome == "FAILED" or (text and options.verbose):
                print(outcome, text, flush=True)
    print(", ".join(f"{count} {name}" for name, count in outcomes.items()), end="; ")
    print(f"{elements} elements checked")
    return int(outcomes["FAILED"] > 0 or outcomes["finished"] < 0.9 * len(cases))


if __name__ == "__main__":
    sys.exit(main())
