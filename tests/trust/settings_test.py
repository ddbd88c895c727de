"""Every setting of the model changes some result. settings.toml says which."""

import tempfile
import unittest
from pathlib import Path
from typing import Any

import tomllib
from program import flags, result_of, run
from small_inputs import write_small_inputs

CASES = tomllib.loads((Path(__file__).parent / "settings.toml").read_text())
NO_PART_OF_THE_MODEL = {
    "fabric.check_links",
    "limit.simulated_time",
    "limit.wall_time",
    "limit.livelock",
}
# No command lets a receiver run dry. NotReady, among the HCA's tests, shows both at work.
ONLY_THROUGH_VERBS = {"hca.rnr_retries", "hca.rnr_timer"}
# These would differ merely by repeating the setting.
ECHOES = {"config", "host", "warnings", "assumptions", "bottleneck", "area"}


def command_of(name: str) -> str:
    case = CASES[name]
    start = command_of(case["after"]) if "after" in case else case["command"]
    return start + flags(case.get("settings", ""))


def outcome_of(command: str) -> dict[str, Any]:
    ignored = ECHOES - {command.split()[0]}
    return {key: value for key, value in result_of(command).items() if key not in ignored}


class Settings(unittest.TestCase):
    def test_none_is_left_out(self) -> None:
        lists = (case.get(kind, "") for case in CASES.values() for kind in ("changes", "refused"))
        shown = {change.split("=")[0] for changes in lists for change in changes.split()}
        self.assertEqual(
            shown | NO_PART_OF_THE_MODEL | ONLY_THROUGH_VERBS, set(result_of("config")["config"])
        )

    def test_those_that_no_command_reaches_get_a_warning(self) -> None:
        said = run("perftest send_lat -n 1" + flags("hca.rnr_retries=1 hca.rnr_timer=1ms")).stderr
        for key in ONLY_THROUGH_VERBS:
            self.assertIn(f"{key} has no effect", said)

    def test_each_changes_a_result(self) -> None:
        files = self.enterContext(tempfile.TemporaryDirectory())
        write_small_inputs(Path(files))
        for name, case in CASES.items():
            with self.subTest(name):
                self.expect_changes(command_of(name), case, files)

    def expect_changes(self, command: str, case: dict[str, str], files: str) -> None:
        def with_change(change: str) -> str:
            return (command + flags(change)).replace("FILES", files)

        before = outcome_of(with_change(""))
        self.assertEqual(outcome_of(with_change("")), before, "it differs by itself")
        for change in case["changes"].split():
            with self.subTest(change):
                self.assertTrue(outcome_of(with_change(change)) != before, "the result is the same")
        for change in case.get("refused", "").split():
            done = run(with_change(change))
            self.assertIn(done.returncode, (2, 3), change)
            self.assertIn(change.split("=")[0], done.stderr)
