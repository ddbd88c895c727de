"""The record of every figure, from which the page is made, and against which a change is held."""

import csv
import statistics

from commands import command_for
from figures import ROOT, Comparison, Figure
from targets import HOP_COST, by_set, hop_costs, median

RECORD = ROOT / "docs/validation/results.csv"
COLUMNS = (
    *("set", "test", "bytes", "role", "unit", "repeats", "measured", "model", "error", "command"),
    *("ran_as", "simulated_bytes", "drift"),
)
# Runs repeat exactly. This only lets a harmless change pass without a new record.
SLACK = 0.005


def write_record(comparisons: list[Comparison]) -> None:
    with RECORD.open("w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(COLUMNS)
        for each in comparisons + hop_costs(comparisons):
            figure = each.figure
            words = [] if figure.variant == HOP_COST else ["inflight", *command_for(figure)]
            out.writerow(
                [figure.set, figure.series, figure.bytes, figure.role, figure.unit, figure.repeats]
                + [f"{figure.value:.6g}", f"{each.model:.5g}", f"{each.error:.4f}", " ".join(words)]
                + [each.ran_as, each.simulated_bytes]
                + ["" if each.drift is None else f"{each.drift:.4f}"]
            )


def read_record(figures: list[Figure]) -> list[Comparison]:
    """What is recorded for each of `figures`."""
    with RECORD.open(newline="") as file:
        rows = {(row["set"], row["test"], row["bytes"]): row for row in csv.DictReader(file)}
    comparisons = []
    for figure in figures:
        row = rows.get((figure.set, figure.series, str(figure.bytes or "")))
        if row is None:
            raise ValueError(
                f"{RECORD} lacks {figure.set} {figure.series}; run that set with --update"
            )
        simulated = int(row["simulated_bytes"]) if row["simulated_bytes"] else None
        drift = float(row["drift"]) if row["drift"] else None
        comparisons.append(Comparison(figure, float(row["model"]), row["ran_as"], simulated, drift))
    return comparisons


def mean(comparisons: list[Comparison]) -> float:
    return statistics.mean(abs(each.error) for each in comparisons)


def regressions(comparisons: list[Comparison]) -> list[str]:
    """The sets whose errors have grown beyond those recorded for the same figures."""
    recorded = by_set(read_record([each.figure for each in comparisons]))
    return [
        f"{name} is worse than recorded: its {statistic.__name__} error is {statistic(own):.1%}, "
        f"and was {statistic(recorded[name]):.1%}"
        for name, own in by_set(comparisons).items()
        for statistic in (median, mean)
        if statistic(own) > statistic(recorded[name]) + SLACK
    ]
