#!/usr/bin/env python3
"""Holds the verdict against what changing a setting really does, in random scenarios.

`starve` halves one random resource until the run is a tenth slower. The verdict on communication
must then be of that resource's kind, and its advice must begin with a setting for it.

`advise` starves nothing, and runs with --confirm. The printed advice must not slow the run by over
1%. It should gain half as much as the best that was tried, or say that no one change helps.
"""

import argparse
import json
import math
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from program import ROOT, flags, run
from skipping import ETHERNET, SHAPES, draw_step, incast_table, tenants

SLOWER = 1.1
MOST_STARVED = 2**15
NOISE = 0.01
INFINIBAND = ["quantum", "quantum2", "quantum-x800", "sharp-800g"]
OF_THE_STEP = {"compute", "host", "straggler", "bubble", "unsimulated"}
WORKLOADS = ["collective", "sharp", "perftest", "traffic", "step", "capture", "incast", "tenants"]
OF_NCCL = {"collective", "sharp", "step", "capture", "incast", "tenants"}
OF_RECOVERY = ("hca.timeout", "hca.reorder_timeout", "hca.retransmission")
OF_CABLES = ("fabric.oversubscription", "fabric.routing", "link.uplink.rate", "link.core.rate")
OF_THREAD_BLOCKS = (
    "node.warp_load_rate",
    "collective.round_time.ll",
    "collective.round_time.ll128",
)
UNITS = {"GiB": 2**30, "MiB": 2**20, "KiB": 2**10, "MB": 1e6, "kB": 1e3, "B": 1}
UNITS |= {"Gb/s": 1e3, "Mb/s": 1, "G/s": 1e6, "M/s": 1e3, "k/s": 1}
UNITS |= {"GHz": 1e3, "MHz": 1, "us": 1e3, "ns": 1, "ps": 1e-3}


@dataclass(frozen=True)
class Scenario:
    workload: str
    command: str
    is_ethernet: bool


@dataclass(frozen=True)
class Resource:
    """`key` is what is starved, and `remedies` are the settings that stand for the resource."""

    key: str
    kind: str
    unit: str
    applies: Callable[[Scenario], bool]
    remedies: tuple[str, ...] = ()
    is_cost: bool = False


def anywhere(_: Scenario) -> bool:
    return True


def on_infiniband(scenario: Scenario) -> bool:
    return not scenario.is_ethernet


def in_nccl(scenario: Scenario) -> bool:
    return scenario.workload in OF_NCCL


def in_sharp(scenario: Scenario) -> bool:
    return "--algo sharp" in scenario.command and on_infiniband(scenario)


def having(word: str) -> Callable[[Scenario], bool]:
    return lambda scenario: word in scenario.command


RESOURCES = [
    Resource("link.rate", "link", "Mb/s", anywhere, OF_CABLES),
    Resource(
        "fabric.oversubscription",
        "link",
        "",
        having("nodes_per_leaf"),
        OF_CABLES,
        is_cost=True,
    ),
    Resource("switch.vl_buffer", "credit", "B", on_infiniband),
    Resource("hca.rx_buffer", "credit", "B", on_infiniband),
    Resource("switch.packet_rate", "crossbar", "k/s", anywhere),
    Resource("sharp.alu.count", "alu", "", in_sharp),
    Resource("sharp.alu.width", "alu", "B", in_sharp, ("sharp.alu.count",)),
    Resource("sharp.buffer", "aggregation_buffer", "B", in_sharp),
    Resource("sharp.slots", "aggregation_buffer", "", in_sharp),
    Resource("sharp.memory.banks", "aggregation_memory", "", in_sharp),
    Resource("pcie.lanes", "pcie", "", anywhere, ("pcie.generation",)),
    Resource("pcie.outstanding_reads", "hca", "", anywhere),
    Resource("hca.tx_buffer", "hca", "B", anywhere),
    Resource("hca.message_rate", "hca", "k/s", anywhere),
    Resource("hca.cached_contexts", "hca", "", anywhere),
    Resource("host.post_time", "hca", "ns", anywhere, is_cost=True),
    Resource("hca.outstanding_reads", "window", "", having("read_bw")),
    Resource("hca.tenant_rates", "rate_control", "Mb/s", anywhere),
    Resource("link.bit_error_rate", "loss", "", anywhere, OF_RECOVERY),
    Resource("node.nvlink.rate", "nvlink", "Mb/s", having("node.gpus")),
    Resource("node.channel_rate", "gpu", "Mb/s", in_nccl, OF_THREAD_BLOCKS),
    Resource("collective.proxy_time", "proxy", "ns", in_nccl, is_cost=True),
]


def draw_command(dice: random.Random, workload: str, gpus: int, in_node: int, folder: Path) -> str:
    volume = dice.choice([16, 32, 64]) * 2**20 / gpus
    algorithms = "auto auto ring tree pat sharp collnet_chain nvls nvls_tree"
    algorithm = "sharp" if workload == "sharp" else dice.choice(algorithms.split())
    if workload in ("collective", "sharp"):
        kinds = "all_reduce all_reduce all_gather reduce_scatter"
        kinds += "" if workload == "sharp" else " alltoall sendrecv broadcast reduce"
        size = int(volume * dice.choice([2, 4, 8]))
        return f"collective {dice.choice(kinds.split())} -b {size} -n 1 -w 0 --algo {algorithm}"
    if workload == "perftest":
        test = dice.choice(["write_bw", "read_bw", "send_bw"])
        size = dice.choice([512, 4096, 65536, 2**20])
        return (
            f"perftest {test} -s {size} -n {min(2**25 // size, 2000)} -q {dice.choice([1, 1, 4])}"
        )
    if workload == "traffic":
        pattern = dice.choice(["uniform", "permutation", "incast"])
        return f"traffic {pattern} " + dice.choice([f"--size {int(volume)}", "--duration 50us"])
    if workload == "incast":
        (folder / "incast.csv").write_text(incast_table(dice, gpus, volume / 2), encoding="utf-8")
        return "run --trace incast.csv --compute-scale 0.1"
    if workload == "tenants":
        jobs = tenants(dice, gpus, in_node, volume, "none")
        (folder / "jobs.yaml").write_text(jobs, encoding="utf-8")
        return "run --jobs jobs.yaml --compute-scale 0.02"
    if workload == "capture":
        trace = ROOT / "traces/samples/cpu_ddp"
        rest = f"--steps 3 --host-gaps drop --compute-scale {dice.choice([0, 0.001])}"
        return f"run --trace {trace} --mirror {gpus} --algo {algorithm} {rest}"
    step = flags(draw_step(dice, gpus, 2 * volume, dice.random() < 0.3))
    return f"run --model custom --algo {algorithm}{step} --compute-scale {dice.choice([0.02, 1])}"


def draw_scenario(dice: random.Random, folder: Path) -> Scenario:
    workload = dice.choice(WORKLOADS)
    preset = dice.choice(INFINIBAND if workload == "sharp" else INFINIBAND + ETHERNET)
    gpus, in_node, shape = dice.choice(SHAPES)
    settings = f"{shape} link.length={dice.choice(['5m', '5m', '50m'])}"
    command = draw_command(dice, workload, gpus, in_node, folder)
    command += f" --preset {preset}{flags(settings)} --seed {dice.randrange(1000)}"
    return Scenario(workload, command, preset in ETHERNET)


def try_run(command: str, folder: Path) -> dict[str, Any] | None:
    """None if the program refuses it, or it stalls."""
    done = run(command + " --json", folder)
    if done.returncode not in (0, 2, 3):
        raise AssertionError(f"inflight {command} ended with {done.returncode}: {done.stderr}")
    return json.loads(done.stdout) if done.returncode == 0 else None


def time_of(result: dict[str, Any]) -> float:
    if "duration_ns" not in result:
        return float(result["time_ns"])
    rate = result["throughput"] if "datagrams" in result else result["mean_goodput_Gbps"]
    if "datagrams" in result:
        rate *= number_of(result["config"]["link.rate"])
    return 1 / max(float(rate), 1e-9)


def number_of(value: str | float) -> float:
    if not isinstance(value, str):
        return value
    unit = next(each for each in UNITS if value.endswith(each))
    return float(value.removesuffix(unit)) * UNITS[unit]


def starved_value(resource: Resource, config: dict[str, Any], factor: float) -> str:
    if resource.key == "link.bit_error_rate":
        return f"{1e-9 * factor:g}"
    if resource.key == "hca.tenant_rates":
        return f"0:{round(number_of(config['link.rate']) / factor)}Mb/s"
    value = number_of(config[resource.key])
    return f"{round(value * factor if resource.is_cost else value / factor)}{resource.unit}"


def limit_of(result: dict[str, Any]) -> dict[str, Any]:
    findings = [result["bottleneck"], *result["bottleneck"]["others"]]
    return next((each for each in findings if each["kind"] not in OF_THE_STEP), findings[0])


@dataclass(frozen=True)
class Starved:
    resource: str
    named: str
    is_right: bool
    # Of a miss: its advice gains more than the last step of starving took.
    is_greater: bool
    account: str


def starve_just_enough(
    resource: Resource, scenario: Scenario, step: float, folder: Path
) -> tuple[str, dict[str, Any], float, dict[str, Any]] | None:
    """The command after the fewest steps that slow it enough, its result and its slowdown, and the
    result of one step less."""
    base = try_run(scenario.command, folder)
    if base is None:
        return None
    found, before = None, base
    too_few, enough = 0, round(math.log(MOST_STARVED, step)) + 1
    while enough - too_few > 1:
        steps = (too_few + enough) // 2
        value = starved_value(resource, base["config"], step**steps)
        command = scenario.command + flags(f"{resource.key}={value}")
        result = try_run(command, folder)
        if result is not None and any(
            f"{resource.key} has no" in each for each in result["warnings"]
        ):
            return None
        # A call that falls back to another algorithm has lost the resource altogether.
        if result is None or result.get("offloaded_share") != base.get("offloaded_share"):
            enough, found = steps, None
        elif (slowdown := time_of(result) / time_of(base)) >= SLOWER:
            enough, found = steps, (command, result, slowdown)
        else:
            too_few, before = steps, result
    return (*found, before) if found else None


def starve_in(folder: Path, number: int, step: float) -> Starved:
    dice = random.Random(number)
    resource = RESOURCES[number % len(RESOURCES)]
    found = None
    while found is None:
        if resource.applies(scenario := draw_scenario(dice, folder)):
            found = starve_just_enough(resource, scenario, step, folder)
    command, result, slowdown, before = found
    limit = limit_of(result)
    key = limit["advice"].get("key")
    is_right = limit["kind"] == resource.kind and key in (resource.key, *resource.remedies)
    account = f"{slowdown:.2f} times as slow, {limit['kind']} {limit['share']:.2f} {key}"
    is_greater = False
    if not is_right:
        advice = " ".join(f"{key}={value}" for key, value in limit["advice"]["set"].items())
        advised = try_run(command + flags(advice), folder)
        is_greater = advised is not None and time_of(advised) < time_of(before)
    return Starved(
        resource.key, limit["kind"], is_right, is_greater, f"{account}: inflight {command}"
    )


@dataclass(frozen=True)
class Advised:
    kind: str
    gain: float | None
    best: float
    denies: bool
    account: str

    def slows(self) -> bool:
        return self.gain is None or self.gain < -NOISE

    def is_good(self) -> bool:
        return self.denies or (self.gain is not None and self.gain >= self.best / 2)


def advise_in(folder: Path, number: int, _: float) -> Advised:
    dice = random.Random(-1 - number)
    while not (result := try_run((scenario := draw_scenario(dice, folder)).command, folder)):
        pass
    printed = result["bottleneck"]
    confirmed = try_run(scenario.command + " --confirm", folder)
    assert confirmed is not None
    tried = [
        each["advice"] for each in [confirmed["bottleneck"], *confirmed["bottleneck"]["others"]]
    ]
    wanted = printed["advice"]["set"]
    gain = next(each.get("gain") for each in tried if each["set"] == wanted) if wanted else 0
    best = max(tried, key=lambda each: each.get("gain", 0))
    denies = not wanted and "no one change helps" in printed["advice"]["text"]
    account = (
        f"{printed['kind']} {printed['share']:.2f}, {wanted} gains {gain}, "
        f"and {best['set']} {best.get('gain', 0):.3f}: inflight {scenario.command}"
    )
    return Advised(printed["kind"], gain, best.get("gain", 0), denies, account)


def in_folder(work: Callable[[Path, int, float], Any], number: int, step: float) -> Any:
    with tempfile.TemporaryDirectory() as name:
        return work(Path(name), number, step)


def judge_starved(outcomes: list[Starved]) -> bool:
    print("| Starved | Runs | Named | Named in its place |\n|---|--:|--:|---|")
    for key in (resource.key for resource in RESOURCES):
        own = [each for each in outcomes if each.resource == key]
        wrong = Counter(each.named for each in own if not each.is_right)
        instead = ", ".join(f"{kind} {count}" for kind, count in wrong.most_common())
        print(f"| `{key}` | {len(own)} | {len(own) - wrong.total()} | {instead} |")
    right = sum(each.is_right for each in outcomes)
    print(f"{right} of {len(outcomes)} named, or {right / len(outcomes):.1%}")
    greater = sum(each.is_greater for each in outcomes)
    print(f"In {greater} of the others, the advice gains more than doubling what was starved")
    return right >= 0.95 * len(outcomes)


def judge_advised(outcomes: list[Advised]) -> bool:
    print("| Verdict | Runs | Advice slows it | Half of the best gain | No one change helps |")
    for kind in [*sorted({each.kind for each in outcomes}), "all"]:
        own = [each for each in outcomes if kind in (each.kind, "all")]
        slowed, good, denied = (
            sum(map(test, own))
            for test in (Advised.slows, Advised.is_good, lambda each: each.denies)
        )
        print(f"| {kind} | {len(own)} | {slowed} | {good - denied} | {denied} |")
    return slowed == 0 and good >= 0.9 * len(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=["starve", "advise"])
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=506)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--step", type=float, default=2, help="by which a resource is starved")
    options = parser.parse_args()
    starves = options.test == "starve"
    cases = range(options.first, options.first + options.cases)
    outcomes = []
    with ProcessPoolExecutor(options.jobs) as pool:
        work = starve_in if starves else advise_in
        futures = [pool.submit(in_folder, work, number, options.step) for number in cases]
        for number, future in zip(cases, futures, strict=True):
            outcomes.append(outcome := future.result())
            if not (outcome.is_right if starves else outcome.is_good() and not outcome.slows()):
                print(f"case {number}, {outcome.account}", flush=True)
    return int(not (judge_starved(outcomes) if starves else judge_advised(outcomes)))


if __name__ == "__main__":
    sys.exit(main())
