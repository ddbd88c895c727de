"""Runs the model against measurements of silicon, and rewrites docs/validation.md and the README's table.

Exits with 1 if a target is missed, and with 2 if the comparison could not be made.
"""

import argparse
import re
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import command_for, is_collective, measured_bytes, value_in
from figures import KIB, MIB, Comparison, Figure, load_figures, size_text
from page import error_cells, generated_files, summary_table, targets_table
from record import read_record, regressions, write_record
from simulator import SimulationError, Simulator
from sweeps import Sweep, price
from targets import by_set, has_target, hop_costs, missed_nccl_sets, score

QUICK_PRICE = 3e5


def is_quick(figure: Figure) -> bool:
    """A part of every set that has a target. Each figure comes out as in the whole run."""
    if not has_target(figure) or figure.set == "p03":  # It repeats p02 within one node.
        return False
    size = measured_bytes(figure)
    if not is_collective(figure):
        return size <= 64 * KIB or size in (MIB, 64 * MIB)
    if figure.set in ("c04", "c05", "c06"):  # They have only large sizes.
        few_nodes = figure.nodes == (4 if figure.set == "c06" else 2)
        return few_nodes and figure.test == "all_reduce"
    return price(figure, size) <= QUICK_PRICE and size.bit_length() % 2 == 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the inflight program")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="run a subset, take the rest as recorded, and write nothing; a set of nccl-tests fails only if it is worse than recorded",
    )
    parser.add_argument(
        "--only",
        metavar="PATTERN",
        help="just list the errors of the series that match, as in c02 or 'c40|c47 alltoall'",
    )
    parser.add_argument(
        "--update", action="store_true", help="with --only: put those errors on the page"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting for every run, to try a parameter; writes nothing",
    )
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    parser.add_argument("--cache", type=Path, help="a folder of finished runs, to resume from")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be 1 or more")
    if arguments.update and (not arguments.only or arguments.quick or arguments.set):
        parser.error("--update needs --only, and takes neither --quick nor --set")
    return arguments


def compare_series(simulator: Simulator, figures: list[Figure]) -> list[Comparison]:
    if is_collective(figures[0]):
        return Sweep(simulator, figures).compare()
    return [Comparison(each, value_in(simulator.run(command_for(each)), each)) for each in figures]


def series_line(series: list[Comparison]) -> str:
    """Errors in percent. The size is given wherever the algorithm changes, and ~ marks a projection."""
    words = [f"{series[0].figure.set} {series[0].figure.series}:"]
    for before, each in zip([None, *series], series, strict=False):
        if before is None or before.ran_as != each.ran_as:
            words.append(f"[{size_text(each.figure.bytes)} {each.ran_as}".strip() + "]")
        words.append(f"{'~' if each.simulated_bytes else ''}{100 * each.error:+.0f}")
    if (last := series[-1]).simulated_bytes:
        drift = "" if last.drift is None else f", drift {last.drift:+.1%}"
        words.append(f"(from {size_text(last.simulated_bytes)}{drift})")
    return " ".join(words)


def compare_all(simulator: Simulator, figures: list[Figure], jobs: int) -> list[Comparison]:
    """In the order of `figures`."""
    by_name = defaultdict(list)
    for figure in figures:
        by_name[figure.set, figure.series].append(figure)
    found = {}
    pool = ThreadPoolExecutor(jobs)
    try:
        for series in pool.map(lambda own: compare_series(simulator, own), by_name.values()):
            print(series_line(series), flush=True)
            found.update({each.figure: each for each in series})
    finally:
        pool.shutdown(cancel_futures=True)
    return [found[figure] for figure in figures]


def with_the_record(comparisons: list[Comparison]) -> list[Comparison]:
    """All figures. Those that were not run are as recorded."""
    figures = load_figures()
    found = {each.figure: each for each in comparisons}
    if others := [figure for figure in figures if figure not in found]:
        found.update({each.figure: each for each in read_record(others)})
    return [found[figure] for figure in figures]


def write_files(comparisons: list[Comparison]) -> None:
    """The page is made from the record, as it is rounded there."""
    write_record(with_the_record(comparisons))
    for path, text in generated_files(read_record(load_figures())).items():
        path.write_text(text)


def failures(comparisons: list[Comparison], is_subset: bool) -> list[str]:
    whole = with_the_record(comparisons)
    scores = score(whole + hop_costs(whole))
    print(f"\n{summary_table(whole)}\n\n{targets_table(scores)}\n")
    lines = [f"missed: {each.target.name}, {each.role}" for each in scores if not each.is_met]
    if is_subset:
        return lines + regressions(comparisons)
    return lines + [f"missed: {name}" for name in missed_nccl_sets(whole)]


def validate(arguments: argparse.Namespace) -> list[str]:
    figures = [
        figure
        for figure in load_figures()
        if re.match(arguments.only or "", f"{figure.set} {figure.series}")
        and (is_quick(figure) or not arguments.quick)
    ]
    if not figures:
        raise ValueError(f"--only: there is no figure of '{arguments.only}' to run")
    simulator = Simulator(arguments.program, arguments.set, arguments.cache)
    comparisons = compare_all(simulator, figures, arguments.jobs)
    for name, own in by_set(comparisons).items():
        print("{}: {} points, median {}, {} within 15%".format(name, *error_cells(own)))
    if arguments.update or not (arguments.only or arguments.quick or arguments.set):
        write_files(comparisons)
    return [] if arguments.only else failures(comparisons, arguments.quick)


def main() -> int:
    try:
        lines = validate(parse_arguments())
    except (SimulationError, OSError, ValueError, re.error) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for line in lines:
        print(line)
    return 1 if lines else 0


if __name__ == "__main__":
    sys.exit(main())
