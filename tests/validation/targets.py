"""How close the model must come, and to which figures."""

import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from figures import MIB, ROLES, Comparison, Figure

# Not p17, whose adapter and fabric are unknown, nor p18 and p19, which time an MPI library too.
PERFTEST_SETS = ("p01", "p02", "p03", "p04", "p06", "p07", "p10", "p11", "p13", "p15")
SWEPT_SETS = ("p02", "p03", "p07", "p10", "p11", "p13")
HOP_COST = "cost of a hop"

# The NCCL sets with a target: all but s41, whose log is in doubt, and c61 and c62, of GB200.
NCCL_SETS = (
    *("c01", "c02", "c04", "c05", "c06", "c11", "c40", "c45", "c47", "c48"),
    *("c50", "c52", "c53", "c54", "c55", "c63", "c64"),
)
NCCL_MEDIAN = 0.06
NEAR = 0.15
NCCL_SHARE_NEAR = 0.9


def is_bandwidth(figure: Figure) -> bool:
    return figure.set in PERFTEST_SETS and figure.test.endswith("bw")


def is_latency(figure: Figure) -> bool:
    return figure.set in PERFTEST_SETS and figure.test.endswith("lat") and not figure.variant


def is_swept(figure: Figure) -> bool:
    return figure.set in SWEPT_SETS and (figure.bytes or 0) <= 8 * MIB


def is_h100_sweep(figure: Figure) -> bool:
    return figure.set == "c02" and figure.gpus in (1, 2)


def is_large_all_reduce(figure: Figure) -> bool:
    on_b200 = figure.set in ("c05", "c06") and figure.variant != "nvls_tree"
    on_b200 = on_b200 and (figure.nodes or 0) <= 16
    is_large = figure.test == "all_reduce" and (figure.bytes or 0) >= 128 * MIB
    return is_large and (figure.set == "c01" or is_h100_sweep(figure) or on_b200)


def by_series(comparisons: list[Comparison]) -> list[list[Comparison]]:
    groups = defaultdict(list)
    for each in comparisons:
        groups[each.figure.set, each.figure.series, each.figure.role].append(each)
    return [sorted(group, key=lambda each: each.figure.bytes or 0) for group in groups.values()]


def by_set(comparisons: list[Comparison]) -> dict[str, list[Comparison]]:
    groups = defaultdict(list)
    for each in comparisons:
        groups[each.figure.set].append(each)
    return groups


def worst(comparisons: list[Comparison]) -> float:
    return max(abs(each.error) for each in comparisons)


def median(comparisons: list[Comparison]) -> float:
    return statistics.median(abs(each.error) for each in comparisons)


def share_near(comparisons: list[Comparison]) -> float:
    return statistics.mean(abs(each.error) <= NEAR for each in comparisons)


def meets_nccl_target(comparisons: list[Comparison]) -> bool:
    return median(comparisons) <= NCCL_MEDIAN and share_near(comparisons) >= NCCL_SHARE_NEAR


def worst_median(comparisons: list[Comparison]) -> float:
    return max(median(sweep) for sweep in by_series(comparisons))


@dataclass(frozen=True)
class Target:
    name: str
    covers: Callable[[Figure], bool]
    statistic: Callable[[list[Comparison]], float]
    limit: float


TARGETS = (
    Target(
        "perftest bandwidth from 1 MiB: worst error",
        lambda figure: is_bandwidth(figure) and (figure.bytes or 0) >= MIB,
        worst,
        0.02,
    ),
    Target(
        "perftest bandwidth sweeps: median error of the worst sweep",
        lambda figure: is_bandwidth(figure) and is_swept(figure),
        worst_median,
        0.10,
    ),
    Target(
        "perftest latency sweeps: median error of the worst sweep",
        lambda figure: is_latency(figure) and is_swept(figure),
        worst_median,
        0.10,
    ),
    Target(
        "Latency up to 256 B: worst error",
        lambda figure: is_latency(figure) and (figure.bytes or 0) <= 256,
        worst,
        0.10,
    ),
    Target("Cost of a hop: worst error", lambda figure: figure.variant == HOP_COST, worst, 0.15),
    Target("All-reduce from 128 MiB: median error", is_large_all_reduce, median, 0.05),
    Target("All-reduce from 128 MiB: worst error", is_large_all_reduce, worst, 0.15),
    Target("H100 all-reduce from 8 B to 8 GiB: median error", is_h100_sweep, worst_median, 0.10),
    Target(
        "SHARP from the host, s40: median error", lambda figure: figure.set == "s40", median, 0.20
    ),
)


def has_target(figure: Figure) -> bool:
    return figure.set in NCCL_SETS or any(target.covers(figure) for target in TARGETS)


def hop_costs(comparisons: list[Comparison]) -> list[Comparison]:
    """From latencies through one switch and through three. What was fitted cancels out."""
    latencies = {
        (each.figure.set, each.figure.test, each.figure.hops): each
        for each in comparisons
        if is_latency(each.figure)
    }
    costs = []
    for (name, test, hops), far in latencies.items():
        if hops != 3:
            continue
        near = latencies[name, test, 1]
        added = 4 if test == "read_lat" else 2  # A read's time is that of a round trip.
        value = (far.figure.value - near.figure.value) / added
        figure = replace(far.figure, variant=HOP_COST, hops=None, value=value)
        costs.append(Comparison(figure, (far.model - near.model) / added))
    return costs


def missed_nccl_sets(comparisons: list[Comparison]) -> list[str]:
    sets = by_set(comparisons)
    return [name for name in NCCL_SETS if not meets_nccl_target(sets[name])]


@dataclass(frozen=True)
class Score:
    target: Target
    role: str
    figures: int
    error: float

    @property
    def is_met(self) -> bool:
        return self.error <= self.target.limit

    def __str__(self) -> str:
        return f"{self.error:.1%} (n = {self.figures}), {'met' if self.is_met else 'MISSED'}"


def score(comparisons: list[Comparison]) -> list[Score]:
    """One for each target and role that has figures. A target with none at all is an error."""
    scores = []
    for target in TARGETS:
        covered = [each for each in comparisons if target.covers(each.figure)]
        if not covered:
            raise ValueError(f"no figure was run for '{target.name}'")
        for role in ROLES:
            if own := [each for each in covered if each.figure.role == role]:
                scores.append(Score(target, role, len(own), target.statistic(own)))
    return scores
