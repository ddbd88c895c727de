"""Writes the tables of docs/validation.md and of the README, and the page's plots."""

import re
from pathlib import Path

from figures import ROLES, ROOT, Comparison, load_sets, size_text
from plots import PLOTS, draw
from sweeps import SETTLED
from targets import (
    NCCL_SETS,
    NEAR,
    TARGETS,
    Score,
    by_series,
    by_set,
    hop_costs,
    median,
    meets_nccl_target,
    score,
    share_near,
)

PAGE = ROOT / "docs/validation.md"
README = ROOT / "README.md"
ERROR_HEADINGS = ["Points", "Median error", f"Within {NEAR:.0%}"]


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


def error_cells(comparisons: list[Comparison]) -> list[str]:
    # Rounded down, so that a share that misses its target never reads as if it met it.
    share = int(100 * share_near(comparisons) + 1e-9)
    return [str(len(comparisons)), f"{median(comparisons):.1%}", f"{share}%"]


def furthest_cell(comparisons: list[Comparison]) -> str:
    each = max(comparisons, key=lambda each: abs(each.error))
    size = "" if each.figure.bytes is None else f", {size_text(each.figure.bytes)}"
    return f"{each.error:+.0%}: {each.figure.series}{size}"


def nccl_sets(comparisons: list[Comparison], role: str) -> dict[str, list[Comparison]]:
    return by_set(
        [each for each in comparisons if each.figure.set in NCCL_SETS and each.figure.role == role]
    )


def summary_table(comparisons: list[Comparison]) -> str:
    sources = load_sets()
    rows = []
    for role in ROLES:
        sets = nccl_sets(comparisons, role)
        rows.append(
            [role.capitalize(), str(len({sources[name].site for name in sets}))]
            + error_cells([each for own in sets.values() for each in own])
            + [f"{min(map(median, sets.values())):.1%} to {max(map(median, sets.values())):.1%}"]
            + [f"{sum(map(meets_nccl_target, sets.values()))} of {len(sets)}"]
        )
    return table(["nccl-tests", "Sites", *ERROR_HEADINGS, "A set's median", "Sets on target"], rows)


def nccl_table(comparisons: list[Comparison], role: str) -> str:
    sources = load_sets()
    rows = [
        [name, sources[name].site, *error_cells(own)]
        + ["met" if meets_nccl_target(own) else "MISSED", furthest_cell(own)]
        for name, own in nccl_sets(comparisons, role).items()
    ]
    return table(["Set", "Site", *ERROR_HEADINGS, "Target", "Furthest off"], rows)


def other_sets_table(comparisons: list[Comparison]) -> str:
    rows = [
        [name, role, *error_cells(own), furthest_cell(own)]
        for name, both in by_set(comparisons).items()
        for role in ROLES
        if name not in NCCL_SETS and (own := [each for each in both if each.figure.role == role])
    ]
    return table(["Set", "Role", *ERROR_HEADINGS, "Furthest off"], rows)


def projections_text(comparisons: list[Comparison]) -> str:
    projected = [each for each in comparisons if each.simulated_bytes]
    unsettled: dict[str, list[float]] = {}
    for series in by_series(comparisons):
        if (drift := max(abs(each.drift or 0) for each in series)) > SETTLED:
            unsettled.setdefault(series[0].figure.set, []).append(drift)
    places = [f"{len(own)} of {name} (by up to {max(own):.0%})" for name, own in unsettled.items()]
    text = f"{len(projected)} of the {len(comparisons)} figures are projected."
    return text + (f" These series had not settled: {', '.join(places)}." if places else "")


def sets_tables() -> dict[str, str]:
    sets = load_sets().items()
    used = [[name, each.site, each.title, each.source] for name, each in sets if not each.left_out]
    left_out = [[name, each.title, each.left_out] for name, each in sets if each.left_out]
    return {
        "sets": table(["Set", "Site", "What", "Source"], used),
        "left out": table(["Set", "What", "Left out"], left_out),
    }


def filled_in(page: Path, parts: dict[str, str]) -> str:
    """Each part goes between <!-- NAME --> and <!-- end -->. The rest of the page is kept."""
    words = page.read_text()
    for name, content in parts.items():
        found = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", words, re.DOTALL)
        if found is None:
            raise ValueError(f"{page} has no place for '{name}'")
        words = f"{words[: found.start(1)]}\n{content}\n\n{words[found.end(1) :]}"
    return words


def generated_files(comparisons: list[Comparison]) -> dict[Path, str]:
    summary = {"summary": summary_table(comparisons)}
    parts = {
        **summary,
        **{role: nccl_table(comparisons, role) for role in ROLES},
        "targets": targets_table(score(comparisons + hop_costs(comparisons))),
        "other sets": other_sets_table(comparisons),
        "projections": projections_text(comparisons),
        **sets_tables(),
    }
    files = {PAGE: filled_in(PAGE, parts), README: filled_in(README, summary)}
    for name, plot in PLOTS.items():
        files[PAGE.with_suffix("") / f"{name}.svg"] = draw(plot, comparisons)
    return files
