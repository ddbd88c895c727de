"""Runs that are interrupted, limited, stuck or out of disk say so, and spoil no earlier result."""

import json
import os
import resource
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from program import PROGRAM, ROOT, flags, result_of, run

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
OUTPUTS = " --out out --pcap link.pcap --timeline steps.json"
SHORT = "collective all_reduce -b 64K"
ENDLESS = "collective all_reduce -b 512G"
# Strict priority for the flows beside it leaves the collective nothing, for ever.
STARVED = "collective all_reduce -b 1M --background permutation --background-load 1"
STARVED += " --background-sl 1" + flags(
    "fabric.nodes=2 link.arbitration.strict=1 link.rate=100Gb/s"
)
SLOW_TO_DRAIN = "collective reduce -r 1 -b 6608 --preset roce --background permutation"
SLOW_TO_DRAIN += " --background-load 0.1" + flags(
    "fabric.nodes=4 link.pfc.priorities=none hca.rx_buffer=5KiB hca.timeout=2ms"
)


class Stopping(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def files(self) -> dict[str, bytes]:
        paths = (
            path
            for path in self.folder.rglob("*")
            if path.is_file() and path.name != ".inflight-files"
        )
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    def expect_only_added(self, before: dict[str, bytes], *names: str) -> None:
        after = self.files()
        self.assertEqual(sorted(after), sorted([*before, *names]))
        self.assertEqual([name for name in before if after[name] != before[name]], [])

    @staticmethod
    def moved_aside(files: dict[str, bytes], out: str = "out") -> dict[str, bytes]:
        return {name.replace(f"{out}/", f"{out}/previous/1/"): text for name, text in files.items()}

    def interrupt(
        self, command: str, number: int, is_under_way: Callable[[], bool]
    ) -> tuple[str, str]:
        process = subprocess.Popen(
            [PROGRAM, *command.split()],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A test runner in the background may have been told to ignore it.
            preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in STOPS],  # noqa: PLW1509
        )
        self.addCleanup(process.kill)
        self.process = process
        while process.poll() is None and not is_under_way():
            time.sleep(0.01)
        process.send_signal(number)
        process.wait()
        output, errors = process.communicate()
        self.assertEqual(process.returncode, -number, errors)
        return output, errors

    def is_capturing(self) -> bool:
        return any(path.stat().st_size > 100_000 for path in self.folder.glob(".*.draft"))

    def test_a_signal_gives_a_partial_result_and_keeps_the_earlier_one(self) -> None:
        command = OUTPUTS + " --rtl credit@node0 --record vectors"
        result_of(SHORT + command, self.folder)
        before = self.moved_aside(self.files())
        for count, number in enumerate(STOPS):
            output, errors = self.interrupt(
                ENDLESS + command + " --json", number, self.is_capturing
            )
            self.assertIn("was interrupted at", errors)
            result = json.loads(output)
            self.assertEqual(result["partial"]["reason"], "interrupt")
            self.assertGreater(result["partial"]["reached_ns"], 0)
            self.assertIn("rank 0 waits in", result["partial"]["unfinished"][0])
            self.assertFalse({"time_ns", "rows", "totals"} & set(result))
            self.assertEqual(result, json.loads((self.folder / "out/partial.json").read_text()))
            self.expect_only_added(before, "out/partial.json", "link.pcap.partial")
            before[f"out/previous/{count + 2}/partial.json"] = self.files()["out/partial.json"]
        self.assertIn("did not finish", run("report out", self.folder).stderr)
        result_of(SHORT + command, self.folder)
        self.assertFalse({"out/partial.json", "link.pcap.partial"} & set(self.files()))

    def finished_rows(self) -> list[dict[str, object]]:
        try:
            return json.loads((self.folder / "out/partial.json").read_text())["rows"]
        except FileNotFoundError:
            return []

    def test_a_signal_keeps_the_finished_sizes(self) -> None:
        rows = result_of("collective all_reduce -b 512 -e 512K -f 1024")["rows"]
        # The third size runs in a copy of the process, or in the process itself.
        for number, last in ((signal.SIGINT, "512G"), (signal.SIGTERM, "512M")):
            output, errors = self.interrupt(
                f"collective all_reduce -b 512 -e {last} -f 1024 --out out",
                number,
                lambda: len(self.finished_rows()) == 2,
            )
            self.assertIn("in the size 512 MiB", errors)
            self.assertIn(f" {rows[1]['time_ns'] / 1000:.2f} ", output)
            self.assertIn("# Partial: only 2 of", output)
            self.assertEqual(self.finished_rows(), rows)
            self.assertNotIn("out/result.json", self.files())
            (self.folder / "out/partial.json").unlink()

    def test_the_finished_sizes_are_saved_before_a_kill(self) -> None:
        command = "collective all_reduce -b 512K -e 512G -f 1048576 --out out"
        self.interrupt(command, signal.SIGKILL, lambda: bool(self.finished_rows()))
        self.assertEqual([row["bytes"] for row in self.finished_rows()], [512 * 1024])
        output, _ = self.interrupt(
            command.replace("512K", "256K"),
            signal.SIGUSR1,
            lambda: [row["bytes"] for row in self.finished_rows()] == [256 * 1024],
        )
        self.assertIn("# Partial: only 1 of 2 sizes finished", output)

    def test_a_limit_or_a_failure_keeps_the_finished_sizes(self) -> None:
        for command in ("collective all_reduce -b 1K -e 1M", "perftest write_bw -a -n 5"):
            whole = result_of(command)
            limit = round(whole["time_ns"] / 2)
            done = run(command + " --json" + flags(f"limit.simulated_time={limit}ns"))
            cut = json.loads(done.stdout)
            self.assertEqual((done.returncode, cut["partial"]["reason"]), (3, "simulated_time"))
            self.assertAlmostEqual(cut["partial"]["reached_ns"], limit, delta=0.01)
            self.assertEqual(cut["rows"], whole["rows"][: len(cut["rows"])])
            self.assertNotIn("time_ns", cut)
        # The link goes down too late for the small sizes.
        failing = "perftest write_bw -a -n 5" + flags("fabric.faults=node0:down@50us")
        done = run(failing + " --out out", self.folder)
        self.assertEqual(done.returncode, 3)
        self.assertIn("# Partial: only", done.stdout)
        self.assertEqual(self.finished_rows()[:15], whole["rows"][:15])

    def test_a_limit_keeps_a_replay_s_finished_steps_and_calls(self) -> None:
        command = f"run --trace {ROOT}/traces/samples/pipeline.csv --repeat 4"
        whole = result_of(command)
        limit = round(0.6 * whole["time_ns"])
        command += flags(f"limit.simulated_time={limit}ns")
        (job,) = json.loads(run(command + " --json").stdout)["finished"]
        self.assertEqual(len(job["steps_ns"]), 2)
        for step in job["steps_ns"]:
            self.assertAlmostEqual(step / whole["step_time"]["mean_ns"], 1, delta=0.02)
        ends = [call["end_ns"] for call in whole["collectives"] if call["end_ns"] <= limit]
        self.assertCountEqual([call["end_ns"] for call in job["collectives"]], ends)
        self.assertIn(f"# Partial: the run finished {len(ends)} of", run(command).stdout)

    def test_a_signal_while_reading_ends_it_at_once(self) -> None:
        def is_reading() -> bool:
            opened = Path(f"/proc/{self.process.pid}/fd")
            try:
                inputs = [path.readlink() for path in opened.iterdir()]
                return inputs.count((opened / "0").readlink()) > 1
            except FileNotFoundError:
                return False

        _, errors = self.interrupt("run --trace /dev/stdin --out out", signal.SIGINT, is_reading)
        self.assertIn("interrupted before there was a result", errors)
        self.expect_only_added({})

    def test_an_interrupted_sweep_keeps_its_points(self) -> None:
        command = "sweep --cores 1 --out out --vary b=1K,2K,{} -- collective all_reduce"
        _, errors = self.interrupt(
            command.format("512G"),
            signal.SIGINT,
            lambda: len(list(self.folder.glob("out/points/*.json"))) == 2,
        )
        self.assertIn("2 of these 3 runs finished", errors)
        self.assertNotIn("out/result.json", self.files())
        self.assertIn("out/partial.json", self.files())
        self.assertEqual(result_of(command.format("4K"), self.folder)["host"]["runs_reused"], 2)

    def test_the_limit_on_simulated_time_is_exact(self) -> None:
        trace = f" --trace {ROOT}/traces/samples/pipeline.csv"
        for command in (
            SHORT,
            "perftest write_bw -n 20",
            "traffic incast --size 64K",
            "run" + trace,
        ):
            whole = result_of(command)
            end = round(1000 * whole["time_ns"])
            enough = result_of(command + flags(f"limit.simulated_time={end + 10**6}ps"))
            self.assertEqual(enough["time_ns"], whole["time_ns"])
            cut = run(command + " --json" + flags(f"limit.simulated_time={end - 1000}ps"))
            self.assertEqual(cut.returncode, 3, command)
            partial = json.loads(cut.stdout)["partial"]
            self.assertEqual(partial["reason"], "simulated_time")
            self.assertAlmostEqual(partial["reached_ns"], whole["time_ns"] - 1, delta=0.01)

    def test_the_limit_on_wall_time_stops_a_run_that_a_sweep_then_repeats(self) -> None:
        command = ENDLESS + flags("limit.wall_time=100ms")
        done = run(command + " --json")
        self.assertEqual(done.returncode, 3)
        self.assertEqual(json.loads(done.stdout)["partial"]["reason"], "wall_time")
        for _ in range(2):
            sweep = run("sweep --out out --vary seed=1 -- " + command, self.folder)
            self.assertIn("1 run simulated", sweep.stderr)

    def test_a_livelock_is_reported_like_a_deadlock(self) -> None:
        done = run(STARVED + flags("limit.livelock=1ms") + " --out out --json", self.folder)
        self.assertEqual((done.returncode, done.stdout), (3, ""))
        self.assertIn("livelock", done.stderr)
        self.assertIn("rank 0 waits in collective 0", done.stderr)
        self.assertEqual(
            json.loads(self.files()["out/partial.json"])["partial"]["reason"], "livelock"
        )

    def test_a_livelock_is_reported_soon_after_its_limit(self) -> None:
        done = run(STARVED + flags("limit.livelock=400ms") + " --out out", self.folder)
        reached = json.loads(self.files()["out/partial.json"])["partial"]["reached_ns"]
        self.assertTrue(400e6 < reached < 600e6, done.stderr)

    def test_a_background_that_is_slow_to_drain_is_no_livelock(self) -> None:
        done = run(SLOW_TO_DRAIN)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("packets dropped", done.stdout)

    def test_a_limit_stops_a_background_that_is_slow_to_drain(self) -> None:
        work_ends = round(result_of(SLOW_TO_DRAIN)["time_ns"])
        done = run(SLOW_TO_DRAIN + " --json" + flags(f"limit.simulated_time={work_ends + 10**6}ns"))
        self.assertEqual(done.returncode, 3)
        self.assertIn("the work is done, but the fabric has not come to rest", done.stderr)
        self.assertEqual(json.loads(done.stdout)["partial"]["reason"], "simulated_time")

    def test_a_busy_port_is_not_called_paused(self) -> None:
        lossy = "link.pfc.priorities=none link.arbitration.strict=1 limit.livelock=1ms"
        done = run(f"{STARVED} --preset roce{flags(lossy)}")
        self.assertIn("has packets to send", done.stderr)
        self.assertNotIn("paused", done.stderr)

    def test_a_port_that_feeds_a_slow_link_is_called_paused(self) -> None:
        lossless = "link.pfc.priorities=1,3 hca.congestion_control=none switch.buffer.alpha=1/128"
        slow = "fabric.faults=node1:rate=25Gb/s@1us limit.livelock=1ms"
        done = run(f"{STARVED} --preset roce{flags(lossless)}{flags(slow)}")
        self.assertIn("node0.port1 priority 1 is paused by switch0.port1", done.stderr)

    def test_a_failed_transport_marks_the_folder(self) -> None:
        result_of("perftest write_bw -n 5 --out out", self.folder)
        before = self.files()
        done = run("perftest write_bw --out out --set link.bit_error_rate=1e-3", self.folder)
        self.assertEqual(done.returncode, 3)
        self.expect_only_added(self.moved_aside(before), "out/partial.json")
        self.assertIn("did not finish", run("report out", self.folder).stderr)

    def test_the_share_done_follows_what_has_arrived(self) -> None:
        command = "traffic incast --size 2M"
        half = round(result_of(command)["time_ns"] / 2)
        done = run(command + " --json" + flags(f"limit.simulated_time={half}ns"))
        # It counts whole messages, of which a flow has 32.
        self.assertAlmostEqual(json.loads(done.stdout)["partial"]["share_done"], 0.5, delta=1 / 32)

    def test_the_wall_time_also_ends_a_step_that_cannot_stop(self) -> None:
        os.mkfifo(self.folder / "silent")
        done = run("run --trace silent" + flags("limit.wall_time=1ms"), self.folder)
        self.assertEqual(done.returncode, 3)
        self.assertIn("limit.wall_time was used up", done.stderr)

    def test_a_new_result_leaves_none_of_an_earlier_one_and_keeps_its_mode(self) -> None:
        result_of(f"run --trace {ROOT}/traces/samples/incast --calls 1 --out out", self.folder)
        (self.folder / "out/result.json").chmod(0o600)
        result_of("perftest write_lat -n 5 --out out", self.folder)
        self.assertNotIn("out/collectives.csv", self.files())
        self.assertEqual((self.folder / "out/result.json").stat().st_mode & 0o777, 0o600)

    def test_a_closed_pipe_costs_no_file(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        words = [PROGRAM, *(SHORT + OUTPUTS + " --json --counters").split()]
        subprocess.run(words, cwd=self.folder, stdout=writer, check=False)
        os.close(writer)
        self.assertLessEqual({"link.pcap", "steps.json", "out/result.json"}, set(self.files()))

    def test_slow_work_is_no_livelock(self) -> None:
        impatient = flags("limit.livelock=1us")
        self.assertGreater(result_of("perftest write_bw -s 1G -n 1" + impatient)["time_ns"], 2e7)
        (self.folder / "job.csv").write_text(
            "inflight,1\nranks,2\nranks,operation,time,size\nall,compute,20ms,\nall,all_reduce,,1KiB\n"
        )
        (self.folder / "jobs.yaml").write_text(
            "jobs: [{trace: job.csv}]\nstorage: [{from: 2-5, to: 6-9}]\n"
        )
        self.assertGreater(
            result_of("run --jobs jobs.yaml" + impatient, self.folder)["time_ns"], 2e7
        )

    def test_a_full_disk_replaces_nothing_and_still_prints(self) -> None:
        sample = f"{ROOT}/traces/samples/incast"
        result_of(SHORT + " --out drawn", self.folder)
        for command, other in (
            (SHORT + " --out run", "--seed 2"),
            ("report drawn -o report.html", "--compare drawn"),
            (SHORT + " --pcap link.pcap", "--seed 2"),
            (SHORT + " --rtl credit --record vectors", "--set link.mtu=256B"),
            (f"trace convert {sample} -o step.csv", "--repeat 100"),
            (f"trace convert {sample} --to chakra -o chakra/step", "--repeat 100"),
            ("verify voq --out benches", "--seed 2"),
        ):
            self.assertEqual(run(command, self.folder).returncode, 0, command)
            before = self.files()
            done = run(f"{command} {other}", self.folder, {resource.RLIMIT_FSIZE: 4000})
            self.assertEqual(done.returncode, 2, f"{command}: {done.stderr}")
            self.assertIn("cannot be written", done.stderr)
            self.assertEqual(
                "Avg bus bandwidth" in done.stdout, SHORT in command and "rtl" not in command
            )
            if "--out" in command:
                before = self.moved_aside(before, command.split()[-1])
            self.expect_only_added(before)

    def test_waves_are_whole_or_refused_wherever_the_disk_fills(self) -> None:
        result_of(SHORT + " --rtl credit.sender@node0 --record vectors", self.folder)
        (vectors,) = self.files()
        # Under a small cap, a regression would be refused for its coverage instead.
        small_caps = {
            "verify alu --test random.streaming": (),
            f"verify --replay {vectors}": (10, 100, 1000),
        }
        for command, caps in small_caps.items():
            name = result_of(command + " --waves", self.folder)["builds"][0]["tests"][0]["waves"]
            before = self.files()
            # The writer's scratch files fail first, then each part of the file in turn.
            size = len(before[name])
            for cap in (*caps, size - 200, size - 1):
                done = run(command + " --waves", self.folder, {resource.RLIMIT_FSIZE: cap})
                self.assertEqual(done.returncode, 2, f"{command} in {cap} bytes: {done.stderr}")
                self.assertIn(f"{name}: cannot be written (File too large)", done.stderr)
                self.expect_only_added(before)

    def test_a_full_standard_output_is_an_error_and_costs_no_file(self) -> None:
        with open("/dev/full", "w") as full:
            for command in (SHORT + " --json --out out", "config"):
                words = [PROGRAM, *command.split()]
                done = subprocess.run(
                    words, cwd=self.folder, stdout=full, stderr=subprocess.PIPE, check=False
                )
                self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn("rows", json.loads(self.files()["out/result.json"]))

    def test_an_unwritable_place_is_refused_before_the_run(self) -> None:
        for flag in ("--out", "--pcap", "--timeline", "--rtl credit --record", "--watch * --vcd"):
            done = run(f"{ENDLESS} {flag} /proc/self/result")
            self.assertEqual(done.returncode, 2, flag)
            self.assertIn("choose another", done.stderr)
        self.assertIn("Is a directory", run(f"{ENDLESS} --timeline .", self.folder).stderr)

    def test_a_link_or_a_device_is_written_through(self) -> None:
        (self.folder / "link.json").symlink_to("real.json")
        result_of(SHORT + " --timeline link.json", self.folder)
        self.assertTrue((self.folder / "link.json").is_symlink())
        self.assertIn("traceEvents", json.loads(self.files()["real.json"]))
        self.assertIn("traceEvents", run(SHORT + " --timeline /dev/stdout").stdout)

    def test_a_name_that_is_not_utf8_spoils_no_json(self) -> None:
        rows = b"inflight,1\nranks,2\nranks,operation,size,group\nall,group,,caf\xe9\n"
        (self.folder / "job.csv").write_bytes(rows + b"all,all_reduce,1KiB,caf\xe9\n")
        result_of("run --trace job.csv --timeline steps.json", self.folder)
        self.assertIn("caf", str(json.loads(self.files()["steps.json"])))
