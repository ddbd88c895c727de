#!/usr/bin/env python3
"""Counts the levels of two-input logic between registers, with Yosys and ABC.

depth.py [TOP...]                  rewrites those rows of depth.csv, or all; fails if too deep
depth.py --check [TOP...]          also fails if a row is stale, and writes nothing
depth.py --try TOP [NAME=VALUE...] lists the deepest paths of any module, and writes nothing
"""

import argparse
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
RTL = HERE.parents[1] / "rtl"
MOST_LEVELS = 50
PATHS_SHOWN = 8
# Eight whole ALUs would take tens of gigabytes. A beat's lanes lie side by side, so width adds no depth.
NARROWER = {"ifl_reducer": ["Bytes=8"]}

# Registers and memories are cut out, so that their pins are the ports of what is left. Constant
# tables, arrays of up to 16 words or marked as registers, and a register's enable count as logic.
YOSYS_SCRIPT = """\
read_slang --unroll-limit 1000000 --top {top} {arguments}
proc
opt_expr
opt_clean
opt_merge
wreduce
opt_clean
alumacc
opt_dff
opt_clean
memory_dff
opt_clean
memory_collect
memory_map t:$mem_v2 r:SIZE<=16 r:WR_PORTS=0 %u a:ram_style=registers %u %i
write_rtlil cut.il
dffunmap
rename -wire t:$*dff*
expose -evert t:$*dff* t:$mem_v2
opt_clean -purge
maccmap
techmap t:* t:$and t:$or t:$xor t:$not t:$mux %u %u %u %u %d
aigmap
setundef -undriven -zero
write_aiger -symbols logic.aig
"""
# Sums of products are balanced, as a synthesiser does for speed, and then mapped for depth alone.
ABC_SCRIPT = "read logic.aig; balance; if -g; strash; if -K 2 -F 0 -A 0; write_blif logic.blif"


@dataclass
class Depth:
    paths: list[tuple[int, str, str]]  # Levels, start and end, the deepest first.
    asynchronous_reads: int

    @property
    def levels(self) -> int:
        return self.paths[0][0]

    def describe(self) -> str:
        return "\n".join(f"  {n:3} {start} -> {end}" for n, start, end in self.paths[:PATHS_SHOWN])


def find_yosys() -> Path:
    yosys = shutil.which(os.environ.get("YOSYS", "yosys"))
    if yosys is None:
        sys.exit(
            "Yosys is neither at $YOSYS nor on PATH. docs/rtl-assurance.md says how to get it."
        )
    return Path(yosys)


def run(command: list[str], folder: Path, product: str) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0 or not (folder / product).exists():
        sys.exit(f"{done.stdout}{done.stderr}{command[0]} failed")
    return (folder / product).read_text(errors="replace")


def deepest_paths(blif: str) -> list[tuple[int, str, str]]:
    """The deepest into each register or port."""
    gates: dict[str, list[str]] = {}
    ends: list[str] = []
    for line in blif.replace("\\\n", "").splitlines():
        keyword, *nets = line.split() or [""]
        if keyword == ".outputs":
            ends += nets
        elif keyword == ".names":
            gates[nets[-1]] = nets[:-1]

    @functools.cache
    def arrival(net: str) -> tuple[int, str]:
        feeds = gates.get(net, [])
        levels, start = max(map(arrival, feeds), default=(0, net))
        return levels + (len(feeds) == 2), start

    paths: dict[str, tuple[int, str, str]] = {}
    for end in sorted(ends, key=arrival, reverse=True):
        paths.setdefault(re.sub(r"\d+", "", end), (*arrival(end), end))
    return list(paths.values())


def count_asynchronous_reads(rtlil: str) -> int:
    return sum(bits.count("0") for bits in re.findall(r"\\RD_CLK_ENABLE \d+'([01]+)", rtlil))


def measure(top: str, parameters: list[str], more_sources: list[Path]) -> Depth:
    yosys = find_yosys()
    sources = [RTL / name for name in (RTL / "inflight.f").read_text().split()] + more_sources
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source in sources:
            shutil.copy(source, folder)
        arguments = [source.name for source in sources] + [f"-G {each}" for each in parameters]
        (folder / "script.ys").write_text(
            YOSYS_SCRIPT.format(top=top, arguments=" ".join(arguments))
        )
        rtlil = run([str(yosys), "-q", "script.ys"], folder, "cut.il")
        blif = run([str(yosys.with_name("yosys-abc")), "-c", ABC_SCRIPT], folder, "logic.blif")
    return Depth(deepest_paths(blif), count_asynchronous_reads(rtlil))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="TOP")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--try", dest="tried", metavar="TOP")
    parser.add_argument("--table", type=Path, default=HERE / "depth.csv")
    parser.add_argument(
        "--source",
        type=Path,
        action="append",
        default=[],
        help="a file to read besides those of rtl/inflight.f",
    )
    options = parser.parse_args()
    sys.setrecursionlimit(10_000)

    if options.tried:
        depth = measure(options.tried, options.words, options.source)
        print(
            f"{options.tried}: {depth.levels} levels, {depth.asynchronous_reads} asynchronous "
            f"reads\n{depth.describe()}"
        )
        return 0

    heading, *lines = options.table.read_text().splitlines()
    rows = {line.split(",")[0]: line for line in lines}
    faults = []
    for top in options.words or rows:
        if top not in rows:
            sys.exit(f"{options.table} has no row for {top}; add a line with that name")
        depth = measure(top, NARROWER.get(top, []), options.source)
        row = f"{top},{depth.levels}"
        print(f"{row}\n{depth.describe()}", flush=True)
        if depth.levels > MOST_LEVELS:
            faults.append(f"{top} is too deep: {depth.levels} levels, of at most {MOST_LEVELS}")
        if depth.asynchronous_reads != 0:
            faults.append(f"{top} has {depth.asynchronous_reads} asynchronous read(s) of a memory")
        if options.check and row != rows[top]:
            faults.append(f"The table is stale: it has {rows[top]}. Run {sys.argv[0]} {top}")
        rows[top] = row
    if not options.check:
        options.table.write_text("\n".join([heading, *rows.values(), ""]))
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
