"""No output overwrites an input, nothing stale passes for current, and CSV loads as data."""

import csv
import json
import os
import random
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import PROGRAM, ROOT, flags, result_of, run

TABLE = "inflight,1\nranks,2\nranks,operation,time,size\nall,compute,1us,\nall,all_reduce,,1KiB\n"
RUN = "run --trace t.csv"
PING = "perftest write_lat -n 5"
SWEEP = f"sweep --out out --vary link.length=1m,2m -- {PING}"
LIST = ".inflight-files"


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write("t.csv", TABLE)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def files(self, name: str = ".") -> dict[str, bytes]:
        top = self.folder / name
        paths = (path for path in top.rglob("*") if path.is_file() and path.name != LIST)
        return {str(path.relative_to(top)): path.read_bytes() for path in paths}

    def expect(self, code: int, command: str) -> str:
        done = run(command, self.folder)
        self.assertEqual(done.returncode, code, f"{command}: {done.stderr}")
        return done.stderr


class Overlaps(InFolder):
    def expect_refused(self, command: str, cause: str = "would overwrite") -> None:
        with self.subTest(command):
            before = self.files()
            self.assertIn(cause, self.expect(2, command))
            self.assertEqual(self.files(), before)

    def test_no_spelling_of_an_input_is_an_output(self) -> None:
        (self.folder / "soft").symlink_to("t.csv")
        (self.folder / "here").symlink_to(".")
        os.link(self.folder / "t.csv", self.folder / "hard")
        names = ("t.csv", "./t.csv", f"{self.folder}/t.csv", "soft", "hard", "here/t.csv")
        for name in (*names, "new/../t.csv"):
            for flag in ("--timeline", "--pcap", "--watch * --vcd"):
                self.expect_refused(f"{RUN} {flag} {name}")
            self.expect_refused(f"trace convert t.csv -o {name}")

    def test_every_kind_of_input_is_protected(self) -> None:
        self.write("c.yaml", "link.length: 2m\n")
        self.write("net.txt", "anything")
        self.write("sub/fabric.yaml", "fabric.topology: file\nfabric.file: ../net.txt\n")
        self.write("groups.json", '{"0": [0, 1]}')
        self.write("sub/jobs.yaml", "jobs: [{trace: ../t.csv, replay.groups: ../groups.json}]\n")
        self.write("folder/step.csv", TABLE)
        self.write("lib.so", "anything")
        header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 1)}".ljust(117) + "\n"
        (self.folder / "x.npy").write_bytes(
            b"\x93NUMPY\1\0" + struct.pack("<H118s2f", 118, header.encode(), 1, 2)
        )
        self.expect(0, "trace convert t.csv --to chakra -o et/step")
        for command in (
            f"{PING} --config c.yaml --pcap c.yaml",
            "traffic incast --config c.yaml --timeline c.yaml",
            f"{PING} --config sub/fabric.yaml --pcap net.txt",
            f"{PING} --set fabric.lfts=net.txt --pcap net.txt",
            f"{PING} --rtl credit --rtl-library lib.so --pcap lib.so",
            "collective all_reduce --tensors x.npy --timeline x.npy",
            f"{RUN} --groups groups.json --timeline groups.json",
            "run --jobs sub/jobs.yaml --timeline sub/jobs.yaml",
            "run --jobs sub/jobs.yaml --timeline t.csv",
            "run --jobs sub/jobs.yaml --timeline groups.json",
            "run --trace folder --timeline folder/step.csv",
            "run --trace et/step --pcap et/step.1.et",
            "run --trace et/step --timeline et/step.groups.json",
            "trace convert folder -o folder/step.csv",
            "trace convert et/step --to chakra -o et/step",
            "trace convert et --to chakra -o et/step",
            "trace convert et/step --groups groups.json -o groups.json",
            "trace generate resnet50 --config c.yaml -o c.yaml",
            "verify voq --plan c.yaml --junit c.yaml",
            "verify --replay net.txt --junit net.txt",
        ):
            self.expect_refused(command)

    def test_an_input_in_the_folder_may_not_have_a_result_s_name(self) -> None:
        self.expect(0, f"{RUN} --out out")
        self.write("mine/collectives.csv", TABLE)
        self.write("mine/points.csv", TABLE)
        for command in (
            f"{RUN} --config out/result.json --out out",
            "run --trace mine/collectives.csv --out mine",
            f"sweep --out out --vary seed=1,2 -- {RUN} --config out/result.json",
            f"sweep --out out --vary config=out/result.json -- {RUN}",
            "sweep --out mine --vary seed=1,2 -- run --trace mine/points.csv",
            "report out -o out/result.json",
            "report out -o out/collectives.csv",
        ):
            self.expect_refused(command)
        self.expect(0, "run --trace mine/points.csv --out mine")
        self.assertEqual(self.files()["mine/points.csv"], TABLE.encode())

    def test_no_two_outputs_are_one_file(self) -> None:
        (self.folder / "ahead").symlink_to("x")
        for command in (
            f"{RUN} --pcap x --timeline ./x",
            f"{RUN} --pcap x --timeline ahead",
            f"{RUN} --pcap x --timeline x.partial",
            f"{RUN} --watch * --vcd x --timeline x",
            f"{RUN} --out out --timeline out/history.json",
            f"{RUN} --rtl icrc --record v --timeline v/icrc@node0.vectors",
            "verify voq --out out --junit out/result.json",
        ):
            self.expect_refused(command, "are the same file")
        self.expect(0, f"{RUN} --pcap /dev/null --timeline /dev/null")

    def test_standard_output_counts_as_an_output(self) -> None:
        self.write("folder/step.csv", TABLE)
        for command, name, code in (
            (RUN, "t.csv", 2),
            (f"{RUN} --timeline x", "x", 2),
            (f"{RUN} --timeline /dev/stdout", "x", 0),
            ("run --trace folder", "folder/log.txt", 0),
        ):
            with open(self.folder / name, "a") as output:
                words = [PROGRAM, *command.split()]
                done = subprocess.run(
                    words, cwd=self.folder, stdout=output, stderr=subprocess.PIPE, check=False
                )
            self.assertEqual(done.returncode, code, command)
        self.assertEqual(self.files()["t.csv"], TABLE.encode())

    def test_a_trace_s_own_folder_takes_results_again_and_again(self) -> None:
        times = {result_of("run --trace . --out .", self.folder)["time_ns"] for _ in range(3)}
        self.assertEqual(times, {result_of(RUN, self.folder)["time_ns"]})


class SecondRuns(InFolder):
    COMMON = frozenset({"result.json", "counters.json", "history.json"})

    def top(self) -> dict[str, bytes]:
        files = self.files("out").items()
        return {name: text for name, text in files if not name.startswith(("previous/", "points/"))}

    def test_any_sequence_leaves_the_last_result_and_loses_none_to_a_failure(self) -> None:
        stop = flags("limit.simulated_time=1ns")
        commands: list[tuple[str, int, frozenset[str] | set[str]]] = [
            (f"{RUN} --out out", 0, self.COMMON | {"collectives.csv"}),
            (f"{PING} --out out", 0, self.COMMON),
            (f"{PING} --out out --timeline out/t.json", 0, self.COMMON | {"t.json"}),
            (SWEEP, 0, {"result.json", "points.csv"}),
            (f"{PING} --out out{stop}", 3, {"partial.json"}),
            ("run --trace missing.csv --out out", 2, set()),
            (f"{PING} --out out --set link.lenght=1m", 2, set()),
        ]
        self.write("out/notes.txt", "mine")
        draw = random.Random(1)
        last_result: dict[str, bytes] = {}
        for command, code, names in [commands[0], *draw.choices(commands, k=40)]:
            self.expect(code, command)
            top = self.top()
            self.assertEqual(top.pop("notes.txt"), b"mine")
            self.assertEqual(set(top), names, command)
            if code == 0:
                self.assertEqual(json.loads(top["result.json"])["command"], command.split()[0])
                self.assertFalse([name for name in self.files("out/previous") if "result" in name])
                self.expect(0, "report out")
                last_result = self.top()
                del last_result["notes.txt"]
            else:
                earlier = self.expect(2, "report out").split()[-1]
                self.assertEqual(self.files(earlier), last_result, command)

    def test_a_sweep_whose_points_all_fail_keeps_the_earlier_result(self) -> None:
        self.expect(0, SWEEP)
        before = self.top()
        errors = self.expect(3, SWEEP + flags("limit.simulated_time=1ns"))
        self.assertIn("the earlier result is now in out/previous/1", errors)
        self.assertEqual(self.files("out/previous/1"), before)

    def test_files_that_the_user_named_move_aside_and_are_kept(self) -> None:
        self.expect(0, f"{PING} --out out --pcap out/a.pcap --rtl credit@node0 --record out/v")
        self.expect(0, "report out -o out/mine.html")
        named = {name: text for name, text in self.top().items() if name not in self.COMMON}
        self.assertEqual(len(named.keys() - {"credit.sender.dat", "credit.receiver.dat"}), 4)
        self.assertEqual(len(named), 6)
        self.assertIn("out/previous/1", self.expect(0, f"{PING} --out out --pcap out/b.pcap"))
        self.assertEqual(set(self.top()), self.COMMON | {"b.pcap"})
        self.assertEqual(self.files("out/previous/1"), named)

    def test_what_the_user_wrote_or_edited_is_never_removed(self) -> None:
        own = {name: b"mine" for name in ("report.html", "points.csv", "result.json")}
        for name in own:
            self.write(f"out/{name}", "mine")
        self.expect(0, f"{RUN} --out out")
        with open(self.folder / "out/collectives.csv", "a") as table:
            table.write("a remark\n")
        edited = self.files()["out/collectives.csv"]
        for _ in range(2):
            self.expect(0, f"{PING} --out out")
        self.assertEqual(self.top()["report.html"], b"mine")
        self.assertEqual(self.top()["points.csv"], b"mine")
        self.assertEqual(
            self.files("out/previous"), {"1/result.json": b"mine", "2/collectives.csv": edited}
        )

    def test_a_folder_without_its_list_is_cleared_too(self) -> None:
        for command in (SWEEP, f"{RUN} --out out", "verify voq --test random.streaming --out out"):
            shutil.rmtree(self.folder / "out", ignore_errors=True)
            self.expect(0, command)
            run("report out", self.folder)
            (self.folder / "out" / LIST).unlink()
            before = {name: text for name, text in self.top().items() if ".dat" not in name}
            self.expect(0, f"{PING} --out out")
            self.assertEqual(self.files("out/previous/1"), before)

    def test_a_list_cannot_name_a_file_outside_its_folder(self) -> None:
        self.write(f"out/{LIST}", f'"../t.csv" 0\n"{self.folder}/t.csv" 0\n')
        self.expect(0, f"{PING} --out out")
        self.assertEqual(self.files()["t.csv"], TABLE.encode())


class Csv(InFolder):
    def calls(self, command: str) -> list[dict[str, str]]:
        self.expect(0, f"{command} --out out")
        return list(csv.DictReader(self.files()["out/collectives.csv"].decode().splitlines()))

    def test_cells_are_empty_or_numbers_as_in_the_json(self) -> None:
        rows = self.calls(f"run --trace {ROOT}/traces/samples/pipeline.csv")
        calls = json.loads(self.files()["out/result.json"])["collectives"]
        self.assertEqual(len(rows), len(calls))
        for row, call in zip(rows, calls, strict=True):
            self.assertEqual((row["job"], row["captured_ns"]), ("", ""))
            self.assertEqual(row["group"], call["group"])
            for name in ("ranks", "bytes", "start_ns", "end_ns"):
                self.assertAlmostEqual(float(row[name]), call[name], places=3)

    def test_only_formulas_are_guarded(self) -> None:
        kept = ("0", "-5", "7b", "may1", "50% of it", 'a,"b"', "(x)")
        cells = {name: name for name in kept} | {"a;=1+1": "a;'=1+1", "a\n=b": "a =b"}
        cells |= {name: f"'{name}" for name in ("=1+1", "+x", "-2+3", "@SUM(A1)", "-inf")}
        jobs = [{"name": name, "trace": "t.csv"} for name in cells]
        self.write("jobs.yaml", json.dumps({"jobs": jobs}))
        rows = self.calls("run --jobs jobs.yaml")
        self.assertCountEqual([row["job"] for row in rows], cells.values())
