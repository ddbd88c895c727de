"""Compares one collective at all its sizes, and projects those that take too long to simulate.

Once a call fills its pipelines, its time grows in a straight line with its size. So a large size is
projected along the line through two smaller ones, which are run with the algorithm, the protocol,
the channels and the chunk of the large one. They are doubled until the projection settles.

A ring's slices shrink in a call that is less than one loop, which is a chunk for each rank in each
channel. So its line is taken only through whole loops, and a long ring is scaled from one.
"""

import math
import re
from dataclasses import dataclass, replace

from commands import algorithm_of, collective_command, measured_bytes, set_flags
from figures import KIB, MIB, Comparison, Figure
from simulator import STOPPED, SimulationError, Simulator

# Prices are in packet hops, of which a core simulates a few million a second.
ALWAYS_SIMULATED = 1.5e6
MOST_SIMULATED = 4.5e7
LONG_LOOP = 5e6  # From this price on, the rest of a call is under 1% of one loop of its ring.
SETTLED = 0.01  # The change in a projection when the sizes behind it are doubled.
# A call that takes less than this many times as long as one of half its size is bound by latency.
# Its time may grow in a straight line too, but too slowly.
LEAST_GROWTH = 1.5


def price(figure: Figure, size: int) -> float:
    """Roughly: a call's packets, and its steps on the GPUs."""
    nodes, gpus = figure.nodes or 1, figure.gpus or 1
    passes = 2 if figure.test == "all_reduce" else 1
    senders = {"alltoall": (nodes - 1) * gpus, "sendrecv": nodes}.get(figure.test, nodes)
    packets = 0 if nodes == 1 else senders * size / (4 * KIB)
    return passes * (2 * packets + nodes * gpus * size / (64 * KIB))


@dataclass(frozen=True)
class Tuning:
    algorithm: str
    protocol: str
    channels: int
    chunk: int


@dataclass(frozen=True)
class Call:
    ran_as: str
    channels: int
    time_ns: float
    bus_factor: float


class Sweep:
    def __init__(self, simulator: Simulator, figures: list[Figure]) -> None:
        """The figures differ only in their size."""
        self.simulator = simulator
        self.figures = sorted(figures, key=measured_bytes)
        self.first = self.figures[0]
        self.asked = algorithm_of(self.first)
        self.forced_calls: dict[tuple[int, Tuning], Call] = {}

    def compare(self) -> list[Comparison]:
        sizes = [measured_bytes(figure) for figure in self.figures]
        cheap = [size for size in sizes if price(self.first, size) <= ALWAYS_SIMULATED]
        calls = self.simulate(cheap, self.asked) if cheap else {}
        tunings = {size: self.tuning_of(size) for size in sizes[len(cheap) :]}
        comparisons = []
        for figure, size in zip(self.figures, sizes, strict=True):
            if size in calls:
                comparisons.append(self.comparison(figure, calls[size]))
            else:
                largest = max(each for each in tunings if tunings[each] == tunings[size])
                comparisons.append(self.project(figure, tunings[size], largest))
        return comparisons

    def simulate(self, sizes: list[int], algorithm: str, settings: str = "") -> dict[int, Call]:
        """In one process. The sizes are powers of two."""
        steps = [(size // sizes[0]).bit_length() - 1 for size in sizes]
        factor = 2 ** max(math.gcd(*steps), 1)
        flags = f"-b {sizes[0]} -e {sizes[-1]} -f {factor}"
        words = collective_command(self.first, flags, algorithm) + set_flags(settings)
        calls = {}
        for index, row in enumerate(self.simulator.run(words)["rows"]):
            ran = row["algorithm"]
            if algorithm not in ("auto", ran):
                raise SimulationError(f"inflight {' '.join(words)}\nfell back to {ran}")
            calls[sizes[0] * factor**index] = Call(
                f"{ran} {row['protocol']}",
                row["channels"],
                row["time_ns"],
                row["busbw_GBps"] / row["algbw_GBps"],
            )
        return calls

    def tuning_of(self, size: int) -> Tuning:
        """A run that is stopped before any rank has begun says how its call would run."""
        words = collective_command(self.first, f"-b {size} -n 1 -w 0", self.asked)
        words += set_flags("collective.skew=10s limit.simulated_time=1ns")
        waiting = self.simulator.run(words, STOPPED)["partial"]["unfinished"][0]
        found = re.search(r"runs as (\w+) (\w+) x(\d+), in chunks of (\d+)(B|KiB|MiB)$", waiting)
        if not found or self.asked not in ("auto", found[1]):
            raise SimulationError(f"inflight {' '.join(words)}\nfell back: {waiting}")
        chunk = int(found[4]) * {"B": 1, "KiB": KIB, "MiB": MIB}[found[5]]
        return Tuning(found[1], found[2], int(found[3]), chunk)

    def call(self, size: int, tuning: Tuning) -> Call:
        if (size, tuning) not in self.forced_calls:
            settings = f"collective.protocol={tuning.protocol} collective.chunk={tuning.chunk}"
            self.forced_calls[size, tuning] = self.simulate([size], tuning.algorithm, settings)[
                size
            ]
        return self.forced_calls[size, tuning]

    def time_on_line(self, size: int, tuning: Tuning, top: int) -> float:
        """Not a number if NCCL gives those sizes fewer channels."""
        low, high = self.call(top // 2, tuning), self.call(top, tuning)
        if not low.channels == high.channels == tuning.channels:
            return math.nan
        return high.time_ns + (high.time_ns - low.time_ns) * (size - top) / (top // 2)

    def drift(self, size: int, tuning: Tuning, top: int) -> float:
        return self.time_on_line(size, tuning, top // 2) / self.time_on_line(size, tuning, top) - 1

    def loop(self, tuning: Tuning) -> int:
        """The first power of two that holds a loop of a ring. Other algorithms have no loops."""
        if tuning.algorithm != "ring":
            return 0
        ranks = (self.first.nodes or 1) * (self.first.gpus or 1)
        return 1 << (ranks * tuning.channels * tuning.chunk - 1).bit_length()

    def top_for(self, tuning: Tuning, largest: int) -> int:
        """The largest size to simulate, of those up to `largest` that have this tuning."""
        top = largest
        if price(self.first, top) > 2 * ALWAYS_SIMULATED:
            while price(self.first, top) > ALWAYS_SIMULATED:
                top //= 2
        top = min(max(top, 2 * self.loop(tuning)), largest)
        while top < largest:
            drift = abs(self.drift(largest, tuning, top))
            growth = self.call(top, tuning).time_ns / self.call(top // 2, tuning).time_ns
            is_sound = growth >= LEAST_GROWTH and not math.isnan(drift)
            is_last = price(self.first, 2 * top) > MOST_SIMULATED
            if is_sound and (drift <= SETTLED or is_last):
                break
            if is_last:
                raise SimulationError(
                    f"{self.first.set} {self.first.series} is too large to simulate or to project"
                )
            top *= 2
        return top

    def project(self, figure: Figure, tuning: Tuning, largest: int) -> Comparison:
        size, loop = measured_bytes(figure), self.loop(tuning)
        is_long = price(figure, loop) >= LONG_LOOP
        top = loop if is_long else self.top_for(tuning, largest)
        if size <= top:
            return self.comparison(figure, self.call(size, tuning))
        if is_long:
            call = self.call(top, tuning)
            scaled = replace(call, time_ns=call.time_ns * size / top)
            return replace(self.comparison(figure, scaled), simulated_bytes=top)
        call = replace(self.call(top, tuning), time_ns=self.time_on_line(size, tuning, top))
        return replace(
            self.comparison(figure, call), simulated_bytes=top, drift=self.drift(size, tuning, top)
        )

    @staticmethod
    def comparison(figure: Figure, call: Call) -> Comparison:
        gbytes = measured_bytes(figure) / call.time_ns
        value = {
            "us": call.time_ns / 1e3,
            "GB/s": gbytes * call.bus_factor,
            "%": 100 * gbytes / (200 / 8),  # Of an HDR link.
        }
        return Comparison(figure, value[figure.unit], call.ran_as)
