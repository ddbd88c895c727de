#!/usr/bin/env python3
"""Runs the same few hundred commands with two builds, and lists those whose results differ.

It shows that a redesign changed nothing. It compares the exit code, both output streams and every
file written, apart from what describes the host. The new build is the one that INFLIGHT names.
"""

import argparse
import difflib
import hashlib
import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import soak
from program import PROGRAM, ROOT, flags

CAPTURES = ROOT.parent / "shared/captures"
SOAK_CASES = 170
TREE = flags("fabric.nodes=16 fabric.nodes_per_leaf=4 fabric.spines=2")
SHARP = "collective all_reduce -b 256K --algo sharp --payload" + flags("fabric.nodes=4")
INCAST = "traffic incast --size 512K" + flags("fabric.nodes=6")
INFINIBAND_BLOCKS = "all credit vl_arbiter allocator voq alu aggregator icrc responder"
PINNED_CAPTURES = """
    chakra/micro_reduce_scatter_4 goal/schedule.goal chakra/groups_3d_8
    chakra/micro_all_gather_4 chakra/micro_all_to_all_4 chakra/ring_sendrecv_8
    goal/binary_tree_32.goal htsim/perm_16n_16c_2MB.cm htsim/outcast_incast.cm
    pytorch_2.11/ddp/kineto pytorch_2.11/fsdp2/kineto pytorch_2.11/experts/nccl_log
    pytorch_2.11/pipeline/flight_recorder pytorch_et/ddp_2gpu
"""


def fixed_commands() -> list[str]:
    commands = [
        "run --jobs docs/examples/jobs.yaml --list" + flags("fabric.nodes_per_leaf=4"),
        "run --trace traces/samples/ddp_gradients.json --mirror 4 --algo sharp --timeline t.json",
        "run --trace traces/samples/pipeline.csv --list --repeat 2 --counters",
        "perftest write_bw -a -n 20",
        "perftest write_bw -s 1M -n 50" + flags("link.length=300m switch.vl_buffer=64KiB"),
        "collective all_reduce -b 1M -e 64M" + flags("limit.simulated_time=500us"),
        "collective all_reduce -b 4M --algo sharp" + flags("sharp.alu.count=1"),
        "collective all_reduce -b 4M --algo sharp" + flags("sharp.slots=7 link.length=100m"),
        "perftest write_bw -n 30"
        + flags("pcie.lanes=4 hca.rx_buffer=16KiB switch.pfc.watchdog=1ms"),
        "traffic incast --size 1M" + flags("switch.head_lifetime=1us hca.timeout=100us"),
        INCAST + " --preset roce" + flags("switch.pfc.watchdog=2us hca.timeout=100us"),
        "sweep --vary switch.vl_buffer=16KiB,64KiB -- perftest write_bw -n 20",
        "size --minimize sharp.alu.count -- collective all_reduce -b 1M --algo sharp",
        "area",
    ]
    for preset in ("quantum2", "roce", "spectrum-x", "quantum-x800"):
        on = f" --preset {preset}"
        commands += [
            f"traffic permutation --size 2M --counters{TREE}{on}",
            f"traffic uniform --load 0.8 --duration 40us{TREE}{on}",
            f"traffic incast --senders 6 --flow 6:14:1 --duration 100us --counters{TREE}{on}",
            f"collective alltoall -b 4M{TREE}{on}",
            f"{INCAST} --follow node1:20 --vcd w.vcd --watch switch0.* --pcap p.pcap{on}",
            f"perftest read_bw -n 40{flags('pcie.lanes=4 hca.rx_buffer=40KiB')} --counters{on}",
        ]
    for mode in ("shadow", "drive"):
        for block in INFINIBAND_BLOCKS.split():
            commands.append(f"{SHARP} --rtl {block}:{mode}")
        for block in ("all", "admission", "vl_arbiter", "responder"):
            commands.append(f"{INCAST} --preset roce --rtl {block}:{mode}")
        commands.append(f"{INCAST} --rtl all:{mode}{flags('link.bit_error_rate=2e-7')} --counters")
    if CAPTURES.is_dir():
        commands += [f"run --trace captures/{name}" for name in PINNED_CAPTURES.split()]
    return commands


def without_host(value: Any) -> Any:
    if isinstance(value, list):
        return [without_host(item) for item in value]
    if isinstance(value, dict):
        return {key: without_host(item) for key, item in value.items() if key != "host"}
    return value


def comparable(name: str, content: bytes) -> str:
    if name.endswith(".json"):
        return json.dumps(without_host(json.loads(content)), indent=1)
    if name.endswith((".gz", ".pcap")):
        return hashlib.sha256(content).hexdigest()
    return re.sub(r"(?m)^.*\b(CPU|cpu_seconds|a point)\b.*$", "", content.decode(errors="replace"))


def outputs(program: str, command: str) -> dict[str, str]:
    name, *words = command.split()
    out = [] if name in ("area", "sweep", "size") else ["--out", "out"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for linked in (ROOT / "traces", ROOT / "docs", CAPTURES):
            (folder / linked.name).symlink_to(linked)
        done = subprocess.run(
            [program, name, *words, *out], cwd=folder, capture_output=True, check=False
        )
        files = [path for path in (*folder.iterdir(), *folder.glob("out/[!.]*")) if path.is_file()]
        found = {str(path.relative_to(folder)): path.read_bytes() for path in files}
    found |= {"exit": b"%d" % done.returncode, "stdout": done.stdout, "stderr": done.stderr}
    return {key: comparable(key, text).replace(scratch, "") for key, text in found.items()}


class Pins:
    """What the old build gave, which is kept in a folder."""

    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder = program, folder
        folder.mkdir(parents=True, exist_ok=True)

    def of(self, command: str) -> dict[str, str]:
        path = self.folder / hashlib.sha256(command.encode()).hexdigest()[:16]
        if not path.exists():
            path.write_text(json.dumps(outputs(self.program, command)))
        return json.loads(path.read_text())

    def soak_command(self, case: int, settings: list[soak.Setting]) -> str:
        dice = random.Random(case)
        while self.of(command := soak.draw_command(dice, settings))["exit"] == "2":
            pass
        return command


def differences(old: dict[str, str], new: dict[str, str], max_lines: int) -> str:
    text = ""
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) == new.get(name):
            continue
        before, after = (side.get(name, "").splitlines() for side in (old, new))
        lines = difflib.unified_diff(before, after, n=0)
        changes = [line[:200] for line in list(lines)[2:] if not line.startswith("@@")]
        text += f"  {name}: {len(changes)} lines\n"
        text += "".join(f"    {line}\n" for line in changes[:max_lines])
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="the earlier build of the program")
    parser.add_argument("--pins", type=Path, default=ROOT / "build/pins", help="keeps its results")
    parser.add_argument("--only", default="", help="a regular expression that picks commands")
    parser.add_argument("--lines", type=int, default=6, help="how many to show of a difference")
    parser.add_argument("--set", default="", help="KEY=VALUE for every run of both builds")
    options = parser.parse_args()
    pins = Pins(str(Path(options.old).resolve()), options.pins)
    settings = soak.model_settings(pins.program)

    added = {each.key for each in soak.model_settings()} - {each.key for each in settings}
    print("Only the new build has these settings:", ", ".join(sorted(added)) or "none")

    def compare(command: str) -> str:
        command += flags(options.set)
        new = outputs(PROGRAM, command)
        for name, key in itertools.product(new, added):
            new[name] = re.sub(rf"(?m)^.*{re.escape(key)}.*\n", "", new[name])
        text = differences(pins.of(command), new, options.lines)
        if text:
            print(f"inflight {command}\n{text}", end="", flush=True)
        return text

    with ThreadPoolExecutor(2) as pool:
        commands = list(pool.map(pins.soak_command, range(SOAK_CASES), SOAK_CASES * [settings]))
        commands = [one for one in commands + fixed_commands() if re.search(options.only, one)]
        changed = sum(text != "" for text in pool.map(compare, commands))
    print(f"{changed} of {len(commands)} runs differ")
    return int(changed > 0)


if __name__ == "__main__":
    sys.exit(main())
