#!/usr/bin/env python3
"""Runs credit_bench.py under cocotb 2 and Verilator, and ends with exit code 4 if it fails."""

import argparse
import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner


def main() -> int:
    checkout = Path(__file__).resolve().parents[2]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="of RTL of your own")
    parser.add_argument("--top", default="ifl_credit_sender", help="its module")
    parser.add_argument("--rtl", type=Path, default=checkout / "rtl", help="inflight's RTL")
    parser.add_argument(
        "--golden", type=Path, default=checkout / "build/release/lib/libinflight_golden.so"
    )
    parser.add_argument("--build", type=Path, default=Path("build/cocotb"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plusarg", action="append", default=[], help="for the simulation")
    arguments = parser.parse_args()
    for flag, file in (("--golden", arguments.golden), ("--rtl", arguments.rtl / "inflight.f")):
        if not file.is_file():
            parser.error(f"{file} does not exist; build or install inflight, and give {flag}")

    ours = [arguments.rtl / name for name in (arguments.rtl / "inflight.f").read_text().split()]
    runner = get_runner("verilator")
    runner.build(
        sources=ours + arguments.sources,
        hdl_toplevel=arguments.top,
        build_dir=arguments.build,
        build_args=["--assert"],
        timescale=("1ns", "1ps"),
    )
    results = runner.test(
        test_module="credit_bench",
        hdl_toplevel=arguments.top,
        seed=arguments.seed,
        plusargs=arguments.plusarg,
        extra_env={"INFLIGHT_GOLDEN": str(arguments.golden.resolve())},
    )
    tests, failures = get_results(results)
    return 0 if tests > 0 and failures == 0 else 4


if __name__ == "__main__":
    sys.exit(main())
