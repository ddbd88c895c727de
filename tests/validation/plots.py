"""The page's plots, as SVG: the model as lines, and the measurements as marks."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from commands import GBPS_IN_UNITS
from figures import GIB, Comparison, Figure, size_text
from targets import is_bandwidth, is_latency, is_swept

WIDTH, HEIGHT = 780, 340
LEFT, RIGHT, TOP, BOTTOM = 60, 520, 30, 300
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")


@dataclass(frozen=True)
class Plot:
    title: str
    shows: Callable[[Figure], bool]
    by_nodes: bool = False  # On a linear scale. Otherwise by size, on a logarithmic one.


PLOTS = {
    "bandwidth": Plot(
        "perftest bandwidth, Gb/s", lambda figure: is_bandwidth(figure) and is_swept(figure)
    ),
    "latency": Plot("perftest latency, us", lambda figure: is_latency(figure) and is_swept(figure)),
    "h100": Plot(
        "All-reduce on nodes of 8 H100, us",
        lambda figure: (
            figure.set in ("c40", "c45", "c63")
            and (figure.test, figure.gpus) == ("all_reduce", 8)
            and (figure.set, figure.nodes) != ("c45", 1)
        ),
    ),
    "collectives": Plot(
        "Two nodes of 8 B200, us",
        lambda figure: (
            figure.set == "c47"
            and figure.test != "reduce_scatter"
            and figure.variant != "second run"
        ),
    ),
    "b200": Plot(
        "All-reduce of 32 GiB on nodes of 8 B200, bus GB/s",
        lambda figure: (figure.set, figure.test, figure.bytes) == ("c05", "all_reduce", 32 * GIB),
        by_nodes=True,
    ),
}


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def line(points: list[tuple[float, float]], colour: str) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}"/>'


def mark(x: float, y: float, colour: str, role: str) -> str:
    fill = colour if role == "validation" else "none"
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{fill}" stroke="{colour}"/>'


class Axes:
    def __init__(self, by_nodes: bool, xs: list[int], ys: list[float]) -> None:
        self.by_nodes = by_nodes
        self.xs = sorted(set(xs))
        decades = range(math.floor(math.log10(min(ys))), math.ceil(math.log10(max(ys))) + 1)
        hundreds = range(math.ceil(max(ys) / 100) + 1)
        self.ticks = [100.0 * n for n in hundreds] if by_nodes else [10.0**n for n in decades]

    def x(self, value: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(value / self.xs[0], self.xs[-1] / self.xs[0])

    def y(self, value: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        share = value / high if self.by_nodes else math.log(value / low, high / low)
        return BOTTOM - (BOTTOM - TOP) * share

    def grid(self) -> list[str]:
        parts = []
        for tick in self.ticks:
            parts.append(line([(LEFT, self.y(tick)), (RIGHT, self.y(tick))], "#ddd"))
            parts.append(text(LEFT - 8, self.y(tick) + 4, f"{tick:.7g}", "end"))
        for value in self.xs[:: math.ceil(len(self.xs) / 8)]:
            label = f"{value} nodes" if self.by_nodes else size_text(value)
            parts.append(line([(self.x(value), TOP), (self.x(value), BOTTOM)], "#ddd"))
            parts.append(text(self.x(value), BOTTOM + 18, label, "middle"))
        return parts


def draw(plot: Plot, comparisons: list[Comparison]) -> str:
    curves: dict[str, list[tuple[int, float, float, str]]] = defaultdict(list)
    for each in comparisons:
        figure = each.figure
        if plot.shows(figure):
            name = figure.variant if plot.by_nodes else f"{figure.set} {figure.series}"
            place = (figure.nodes if plot.by_nodes else figure.bytes) or 1
            unit = GBPS_IN_UNITS.get(figure.unit, 1)
            curves[name].append((place, each.model / unit, figure.value / unit, figure.role))
    points = [point for curve in curves.values() for point in curve]
    axes = Axes(
        plot.by_nodes, [point[0] for point in points], [y for point in points for y in point[1:3]]
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}">',
        '<g font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, TOP - 12, plot.title),
        *axes.grid(),
    ]
    for index, (name, curve) in enumerate(curves.items()):
        colour = COLOURS[index % len(COLOURS)]
        parts.append(line([(axes.x(x), axes.y(model)) for x, model, _, _ in sorted(curve)], colour))
        parts += [mark(axes.x(x), axes.y(value), colour, role) for x, _, value, role in curve]
        parts.append(text(RIGHT + 16, TOP + 10 + 18 * index, name, colour=colour))
    parts.append(line([(RIGHT + 16, BOTTOM - 44), (RIGHT + 28, BOTTOM - 44)], "#222"))
    parts.append(text(RIGHT + 34, BOTTOM - 40, "model"))
    for y, role in ((BOTTOM - 26, "calibration"), (BOTTOM - 8, "validation")):
        parts += [mark(RIGHT + 22, y, "#222", role), text(RIGHT + 34, y + 4, f"measured: {role}")]
    return "\n".join([*parts, "</g></svg>\n"])
