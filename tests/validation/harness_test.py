"""That the comparison can fail, and that the page shows the figures as they are kept."""

import csv
import os
import unittest
from dataclasses import replace
from pathlib import Path

from commands import MACHINES
from figures import ROOT, Comparison, load_figures, load_sets
from simulator import Effort, SimulationError, Simulator
from targets import hop_costs, score


def missed(comparisons: list[Comparison]) -> set[tuple[str, str]]:
    scores = score(comparisons + hop_costs(comparisons))
    return {(each.target.name, each.role) for each in scores if not each.is_met}


class Harness(unittest.TestCase):
    def setUp(self) -> None:
        self.figures = load_figures()
        self.exact = [Comparison(figure, figure.value) for figure in self.figures]

    def test_every_target_passes_a_right_model_and_fails_a_wrong_one(self) -> None:
        self.assertEqual(missed(self.exact), set())
        for factor in (0.84, 1.16):
            wrong = [replace(each, model=each.model * factor) for each in self.exact]
            self.assertEqual(len(missed(wrong)), len(score(wrong + hop_costs(wrong))))

    def test_a_slower_switch_misses_the_cost_of_a_hop(self) -> None:
        slower = Simulator(Path(os.environ["INFLIGHT"]), ["switch.stage.route=70"], None)
        comparisons = [
            slower.compare(each.figure, Effort(1)) if each.figure.set == "p06" else each
            for each in self.exact
        ]
        self.assertIn(("Cost of a hop: worst error", "validation"), missed(comparisons))

    def test_a_run_that_fell_back_to_another_algorithm_is_refused(self) -> None:
        figure = next(each for each in self.figures if each.variant == "nvls_tree")
        early = Simulator(Path(os.environ["INFLIGHT"]), ["node.gpu=a100"], None)
        with self.assertRaisesRegex(SimulationError, "fell back"):
            early.value(figure, 1024)

    def test_repeats_give_their_median(self) -> None:
        figure = next(each for each in self.figures if each.repeats == 9)
        self.assertEqual((figure.set, figure.value), ("p06", 1.24))

    def test_every_set_has_a_source_a_command_and_figures(self) -> None:
        sourced = {name for name, each in load_sets().items() if each.source}
        self.assertEqual(sourced, set(MACHINES))
        self.assertEqual(sourced, {figure.set for figure in self.figures})

    def test_the_page_has_every_figure_in_its_role(self) -> None:
        with (ROOT / "docs/validation/results.csv").open(newline="") as file:
            shown = [
                (row["set"], row["test"], row["role"], row["measured"])
                for row in csv.DictReader(file)
            ]
        kept = [each.figure for each in self.exact + hop_costs(self.exact)]
        self.assertEqual(
            shown, [(each.set, each.series, each.role, f"{each.value:.6g}") for each in kept]
        )
