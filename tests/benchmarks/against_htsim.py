#!/usr/bin/env python3
"""Runs htsim and inflight back to back on the same files, and prints their CPU times."""

import argparse
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True

from speed_cases import LEAF_RADIX, Case, all_cases

ROOT = Path(__file__).resolve().parents[2]
# The priority host queue is htsim's fastest: its default takes five times as long on the ring.
HTSIM_FLAGS = (
    "-linkspeed 400000 -mtu 4096 -hop_latency 0.1 -switch_latency 0.3 -queue_type lossless_input "
    "-host_queue_type prio -pfc_thresholds 24 32 -q 10000 -strat ecmp_host -paths 1 -seed 13 "
    "-end 100000 -o log.dat"
)


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Run:
    cpu_s: float
    simulated_us: float
    hops: int = 0


def timed(command: list[str], folder: Path) -> tuple[float, str]:
    """The whole process's user and system time, and its output."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    output = folder / "output.txt"
    with output.open("w") as sink:
        done = subprocess.run(command, cwd=folder, stdout=sink, stderr=subprocess.PIPE, check=False)
    if done.returncode != 0:
        message = done.stderr.decode(errors="replace")[-500:]
        raise BenchmarkError(f"{command[0]} ended with code {done.returncode}: {message}")
    return used() - before, output.read_text(errors="replace")


def run_htsim(program: Path, case: Case, matrix: Path, topology: Path) -> Run:
    files = ["-nodes", str(case.hosts), "-topo", str(topology), "-tm", str(matrix)]
    cpu_s, output = timed([str(program), *files, *HTSIM_FLAGS.split()], matrix.parent)
    ends = dict(re.findall(r"^Flow (\S+ \d+) finished at (\S+)", output, re.MULTILINE))
    if len(ends) != len(case.flows):
        raise BenchmarkError(
            f"{program} finished {len(ends)} of {case.name}'s {len(case.flows)} flows; "
            "give the path of htsim_roce"
        )
    return Run(cpu_s, max(map(float, ends.values())))


def run_inflight(program: Path, case: Case, matrix: Path, *more: str) -> Run:
    command = [str(program), "run", "--trace", str(matrix), "--preset", "roce", "--exact"]
    for setting in (
        "fabric.topology=fat_tree",
        f"fabric.nodes={case.hosts}",
        f"fabric.nodes_per_leaf={LEAF_RADIX}",
        f"fabric.spines={LEAF_RADIX}",
        "hca.congestion_control=none",
        *more,
    ):
        command += ["--set", setting]
    cpu_s, output = timed(command, matrix.parent)
    time = re.search(r"communication time +([0-9.]+) ([mu]s)", output)
    hops = re.search(r"Simulated ([0-9]+) data-packet hops", output)
    if not time or not hops:
        raise BenchmarkError(f"{program} gave no time for {case.name}; give the path of inflight")
    return Run(cpu_s, float(time[1]) * (1000 if time[2] == "ms" else 1), int(hops[1]))


def best(runs: list[Run]) -> Run:
    return min(runs, key=lambda run: run.cpu_s)


def span(runs: list[Run]) -> str:
    times = sorted({round(run.simulated_us) for run in runs})
    return str(times[0]) if len(times) == 1 else f"{times[0]} to {times[-1]}"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def compare(htsim: Path, inflight: Path, cases: list[Case], repeats: int, folder: Path) -> None:
    print_row(
        "Case",
        "htsim, CPU s",
        "inflight, CPU s",
        "Million hops a CPU s",
        "Ratio",
        "With an ACK a packet",
        "htsim's simulated µs",
        "Ours",
    )
    print("|---" + "|--:" * 7 + "|")
    in_mean = []
    for case in cases:
        matrix, topology = case.write(folder)
        peer, ours, acking = [], [], []
        # In turn, so that a change in the machine's speed falls on all three.
        for _ in range(repeats):
            peer.append(run_htsim(htsim, case, matrix, topology))
            ours.append(run_inflight(inflight, case, matrix))
            acking.append(run_inflight(inflight, case, matrix, "hca.ack_interval=1"))
        ratios = [best(peer).cpu_s / best(runs).cpu_s for runs in (ours, acking)]
        if case.in_mean:
            in_mean.append(ratios)
        print_row(
            f"`{case.name}`",
            f"{best(peer).cpu_s:.2f}",
            f"{best(ours).cpu_s:.3f}",
            f"{best(ours).hops / best(ours).cpu_s / 1e6:.1f}",
            *(f"{ratio:.1f}" for ratio in ratios),
            span(peer),
            span(ours),
        )
    if len(in_mean) > 1:
        means = (f"{statistics.geometric_mean(each):.1f}" for each in zip(*in_mean))
        print_row(f"Geometric mean of the first {len(in_mean)}", "", "", "", *means, "", "")


def main() -> int:
    cases = {case.name: case for case in all_cases()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("htsim", type=Path, help="the path of htsim_roce")
    parser.add_argument("--inflight", type=Path, default=ROOT / "build/release/bin/inflight")
    parser.add_argument("--case", action="append", choices=cases, help="default: all")
    parser.add_argument("--repeats", type=int, default=5, help="the best counts (default: 5)")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    chosen = [case for name, case in cases.items() if name in (options.case or cases)]
    try:
        with tempfile.TemporaryDirectory() as folder:
            programs = options.htsim.resolve(), options.inflight.resolve()
            compare(*programs, chosen, options.repeats, Path(folder))
    except (BenchmarkError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
