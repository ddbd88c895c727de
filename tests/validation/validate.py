"""Runs the model against measurements of silicon, and rewrites docs/validation.md.

Exits with 1 if a target is missed, and with 2 if the comparison could not be made.
"""

import argparse
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import measured_bytes
from figures import GIB, MIB, ROOT, Comparison, Figure, load_figures
from page import targets_table, write_page
from simulator import Effort, SimulationError, Simulator
from targets import has_target, hop_costs, score

# In the whole run, a figure with a target is always run at its measured size.
WHOLE = Effort(most_hops=math.inf)
WITHOUT_TARGET = Effort(most_hops=7e7)
QUICK = Effort(most_hops=4.5e6, is_quick=True)


def is_quick(figure: Figure) -> bool:
    """What is cheap as measured, and each algorithm on four B200 nodes at a smaller size."""
    if not has_target(figure) or figure.set == "p03":  # It repeats p02 within one node.
        return False
    if figure.set == "c05":
        return figure.nodes == 4 and figure.bytes == 32 * GIB
    return measured_bytes(figure) <= 256 * MIB


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the inflight program")
    parser.add_argument("--quick", action="store_true", help="only a subset; writes nothing")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting for every run, to try a parameter; writes nothing",
    )
    parser.add_argument("--only", metavar="SET", help="just list the errors of one set, as in c02")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    parser.add_argument("--cache", type=Path, help="a folder of finished runs, to resume from")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be 1 or more")
    return arguments


def compare_all(arguments: argparse.Namespace) -> list[Comparison]:
    simulator = Simulator(arguments.program, arguments.set, arguments.cache)
    figures = [
        figure
        for figure in load_figures()
        if arguments.only in (None, figure.set) and (is_quick(figure) or not arguments.quick)
    ]
    if not figures:
        raise ValueError(f"--only: there is no figure of '{arguments.only}' to run")

    def compare(figure: Figure) -> Comparison:
        if arguments.quick:
            return simulator.compare(figure, QUICK)
        return simulator.compare(figure, WHOLE if has_target(figure) else WITHOUT_TARGET)

    comparisons = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for each in pool.map(compare, figures):
            print(each, flush=True)
            comparisons.append(each)
    return comparisons + hop_costs(comparisons)


def main() -> int:
    arguments = parse_arguments()
    try:
        comparisons = compare_all(arguments)
        if arguments.only:
            return 0
        scores = score(comparisons)
        if not arguments.quick and not arguments.set:
            write_page(ROOT / "docs/validation.md", comparisons, scores)
    except (SimulationError, OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"\n{targets_table(scores)}")
    return 0 if all(each.is_met for each in scores) else 1


if __name__ == "__main__":
    sys.exit(main())
