"""Writes the tables of docs/validation.md, its plots, and the list of every figure."""

import csv
import re
from pathlib import Path

from commands import command_for, measured_bytes
from figures import ROLES, Comparison, load_sets, size_text
from plots import PLOTS, draw
from targets import HOP_COST, TARGETS, Score, by_series, has_target, median


def table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def targets_table(scores: list[Score]) -> str:
    cells = {(each.target.name, each.role): str(each) for each in scores}
    rows = [
        [target.name, f"{target.limit:.0%}"]
        + [cells.get((target.name, role), "none") for role in ROLES]
        for target in TARGETS
    ]
    return table(["Target", "Limit", "Calibration", "Validation"], rows)


def number(value: float) -> str:
    return f"{value:.4g}" if value < 1000 else f"{value:,.0f}"


def series_row(series: list[Comparison]) -> list[str]:
    last = series[-1]
    figure = last.figure
    sizes = size_text(figure.bytes)
    errors = f"{last.error:+.1%}"
    if len(series) > 1:
        furthest = max(series, key=lambda each: abs(each.error))
        sizes = f"{size_text(series[0].figure.bytes)} to {sizes}"
        errors += f"; median {median(series):.1%}; {furthest.error:+.1%} at {size_text(furthest.figure.bytes)}"
    model = number(last.model)
    if last.simulated_bytes is not None:
        model += f" (run at {size_text(last.simulated_bytes)}; {last.drift:+.1%} at half that)"
    return [
        figure.set,
        figure.series,
        figure.role,
        sizes,
        f"{number(figure.value)} {figure.unit}",
        model,
        errors,
    ]


def series_table(comparisons: list[Comparison], with_target: bool) -> str:
    rows = [
        series_row(series)
        for series in by_series(comparisons)
        if any(has_target(each.figure) for each in series) == with_target
    ]
    return table(["Set", "Test", "Role", "Sizes", "Measured", "Model", "Error"], rows)


def sets_tables() -> dict[str, str]:
    sets = load_sets().items()
    used = [[name, each.site, each.title, each.source] for name, each in sets if not each.left_out]
    left_out = [[name, each.title, each.left_out] for name, each in sets if each.left_out]
    return {
        "sets": table(["Set", "Site", "What", "Source"], used),
        "left out": table(["Set", "What", "Left out"], left_out),
    }


def write_results(path: Path, comparisons: list[Comparison]) -> None:
    with path.open("w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(
            [
                "set",
                "test",
                "bytes",
                "role",
                "unit",
                "repeats",
                "measured",
                "model",
                "error",
                "command",
            ]
        )
        for each in comparisons:
            figure = each.figure
            words = command_for(figure, each.simulated_bytes or measured_bytes(figure))
            command = "" if figure.variant == HOP_COST else " ".join(["inflight", *words])
            out.writerow(
                [figure.set, figure.series, figure.bytes, figure.role, figure.unit, figure.repeats]
                + [f"{figure.value:.6g}", f"{each.model:.5g}", f"{each.error:.4f}", command]
            )


def write_page(page: Path, comparisons: list[Comparison], scores: list[Score]) -> None:
    """Each table goes between <!-- NAME --> and <!-- end -->. The rest of the page is kept."""
    tables = {
        "targets": targets_table(scores),
        "with a target": series_table(comparisons, with_target=True),
        "without a target": series_table(comparisons, with_target=False),
        **sets_tables(),
    }
    words = page.read_text()
    for name, content in tables.items():
        found = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", words, re.DOTALL)
        if found is None:
            raise ValueError(f"{page} has no place for the table '{name}'")
        words = f"{words[: found.start(1)]}\n{content}\n\n{words[found.end(1) :]}"
    page.write_text(words)
    folder = page.with_suffix("")
    folder.mkdir(exist_ok=True)
    write_results(folder / "results.csv", comparisons)
    for name, plot in PLOTS.items():
        (folder / f"{name}.svg").write_text(draw(plot, comparisons))
