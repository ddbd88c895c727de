"""That the comparison can fail, and that the pages show the figures as they are recorded."""

import os
import unittest
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from commands import MACHINES, command_for, is_collective
from figures import GIB, Comparison, Figure, load_figures, load_sets
from page import generated_files, nccl_table
from record import read_record, regressions
from simulator import SimulationError, Simulator
from sweeps import Sweep
from targets import NCCL_SETS, hop_costs, missed_nccl_sets, score
from validate import compare_series, is_quick


def missed(comparisons: list[Comparison]) -> set[tuple[str, str]]:
    scores = score(comparisons + hop_costs(comparisons))
    return {(each.target.name, each.role) for each in scores if not each.is_met}


def simulator(*settings: str) -> Simulator:
    return Simulator(Path(os.environ["INFLIGHT"]), list(settings), None)


class Harness(unittest.TestCase):
    def setUp(self) -> None:
        self.figures = load_figures()
        self.exact = [Comparison(figure, figure.value) for figure in self.figures]

    def series(self, name: str) -> list[Figure]:
        return [each for each in self.figures if f"{each.set} {each.series}" == name]

    def test_every_target_passes_a_right_model_and_fails_a_wrong_one(self) -> None:
        self.assertEqual((missed(self.exact), missed_nccl_sets(self.exact)), (set(), []))
        for name, factor in (("", 0.84), ("", 1.16), ("s40", 0.79), ("s40", 1.21)):
            wrong = [
                replace(each, model=each.model * factor)
                if (each.figure.set == "s40") == (name == "s40")
                else each
                for each in self.exact
            ]
            self.assertEqual(
                len(missed(wrong)), 1 if name else len(score(wrong + hop_costs(wrong))) - 1
            )

    def test_a_set_of_nccl_tests_misses_by_its_median_or_by_its_outliers(self) -> None:
        biased = [replace(each, model=each.model * 1.07) for each in self.exact]
        self.assertEqual(missed_nccl_sets(biased), list(NCCL_SETS))
        rough = [
            replace(each, model=each.model * 1.16)
            if each.figure.set == "c63" and (each.figure.bytes or 0) <= 64
            else each
            for each in self.exact
        ]
        self.assertEqual(missed_nccl_sets(rough), ["c63"])
        self.assertRegex(nccl_table(rough, "validation"), r"c63 .* 87% \| MISSED")

    def test_a_set_that_gets_worse_than_its_record_fails(self) -> None:
        recorded = read_record([figure for figure in self.figures if is_quick(figure)])
        self.assertEqual(regressions(recorded), [])
        worse = [
            replace(
                each, model=each.model + each.figure.value * (0.01 if each.error > 0 else -0.01)
            )
            for each in recorded
        ]
        self.assertLessEqual(set(NCCL_SETS), {line.split()[0] for line in regressions(worse)})

    def test_a_slower_switch_misses_the_cost_of_a_hop(self) -> None:
        slower = compare_series(
            simulator("switch.stage.route=70"), [each for each in self.figures if each.set == "p06"]
        )
        comparisons = slower + [each for each in self.exact if each.figure.set != "p06"]
        self.assertIn(("Cost of a hop: worst error", "validation"), missed(comparisons))

    def test_a_run_that_fell_back_to_another_algorithm_is_refused(self) -> None:
        large = self.series("c05 all_reduce, nvls_tree, 2 x 8 GPUs")[0]
        for figure in (large, replace(large, bytes=1024)):
            with self.assertRaisesRegex(SimulationError, "fell back"):
                Sweep(simulator("node.gpu=a100"), [figure]).compare()

    def test_a_projection_is_close_to_the_run_that_it_stands_for(self) -> None:
        for name in ("c40 all_reduce, 2 x 8 GPUs", "c47 all_gather, 2 x 8 GPUs"):
            figure = next(each for each in self.series(name) if each.bytes == 4 * GIB)
            (projected,) = Sweep(simulator(), [figure]).compare()
            row = simulator().run(command_for(figure))["rows"][0]
            self.assertLess(projected.simulated_bytes or 4 * GIB, 4 * GIB)
            self.assertEqual(projected.ran_as, f"{row['algorithm']} {row['protocol']}")
            self.assertAlmostEqual(projected.model * 1e3 / row["time_ns"], 1, delta=0.02)

    def test_repeats_give_their_median(self) -> None:
        figure = next(each for each in self.figures if each.repeats == 9)
        self.assertEqual((figure.set, figure.value), ("p06", 1.24))

    def test_every_set_has_a_source_a_command_and_figures(self) -> None:
        sourced = {name for name, each in load_sets().items() if each.source}
        self.assertEqual(sourced, set(MACHINES))
        self.assertEqual(sourced, {figure.set for figure in self.figures})

    def test_whole_sites_are_held_out_and_at_least_a_third_of_them(self) -> None:
        sets = load_sets()
        roles = defaultdict(set)
        for figure in filter(is_collective, self.figures):
            roles[sets[figure.set].site].add(figure.role)
        self.assertEqual({len(own) for own in roles.values()}, {1})
        sites = {sets[name].site for name in NCCL_SETS}
        self.assertGreaterEqual(
            3 * sum(roles[site] == {"validation"} for site in sites), len(sites)
        )

    def test_the_pages_and_plots_are_those_of_the_record(self) -> None:
        for path, text in generated_files(read_record(self.figures)).items():
            self.assertEqual(path.read_text(), text, path)
