"""Input past a limit of docs/limits.md is refused, under a cap on memory and on CPU time."""

import gzip
import os
import re
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import IS_SANITIZED, PROGRAM, ROOT, flags, run

MIB = 1 << 20
# AddressSanitizer reserves terabytes of addresses.
CAPS = {} if IS_SANITIZED else {resource.RLIMIT_AS: 1024 * MIB, resource.RLIMIT_CPU: 20}
SAMPLE = ROOT / "traces/samples/ddp_gradients.json"
TABLE = "inflight,1\nranks,{}\nranks,operation,size\n"


def peak_memory(command: str, folder: Path) -> int:
    """In bytes, as the kernel counts it."""
    with subprocess.Popen(
        [PROGRAM, *command.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_maxrss * 1024


class Limits(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def expect_refusal(self, command: str, cause: str, contents: str | bytes = "") -> None:
        """The command can name a file "input" with those contents."""
        with self.subTest(command=command, cause=cause):
            if contents:
                data = contents.encode() if isinstance(contents, str) else contents
                (self.folder / "input").write_bytes(data)
            done = run(command, self.folder, CAPS)
            self.assertEqual(done.returncode, 2, done.stderr[:1000])
            self.assertIn(cause, done.stderr[:2000])
            self.assertLess(len(done.stderr), 4000)

    def test_size(self) -> None:
        with (self.folder / "input").open("wb") as sparse:
            sparse.truncate(65 << 30)
        self.expect_refusal("trace info input", "limit of 64 GiB")
        self.expect_refusal("config --config input", "1 MiB")
        self.expect_refusal("run --jobs input", "1 MiB")
        self.expect_refusal("verify voq --plan input", "1 MiB")
        (self.folder / "input").rename(self.folder / "result.json")
        self.expect_refusal("report .", "result.json")

    def test_endless_files(self) -> None:
        for command in (
            "trace info /dev/zero",
            "trace info /dev/zero --format goal",
            "trace info /dev/zero --format inflight",
            "trace info /dev/zero --format chakra",
            "config --config /dev/zero",
            "config --set fabric.file=/dev/zero",
            "verify --replay /dev/zero",
            "collective all_reduce --tensors /dev/zero",
            f"trace info {ROOT}/traces/samples/cpu_ddp/flight_recorder --groups /dev/zero",
        ):
            self.expect_refusal(command, "/dev/zero")

    def test_long_lines_and_strings(self) -> None:
        self.expect_refusal("config --set fabric.file=input", "1 MiB a line", "x" * 2 * MIB)
        endless = gzip.compress(b"x" * 16 * MIB, 1) * 100
        for start in ("num_ranks 2\n", '{"traceEvents": [{"name": "', TABLE.format(2) + '"'):
            self.expect_refusal(
                "trace info input", "64 MiB", gzip.compress(start.encode()) + endless
            )

    def test_decompressed_length(self) -> None:
        bomb = gzip.compress(b'{"traceEvents": [') + gzip.compress(b" " * 16 * MIB) * 1000
        self.expect_refusal("trace info input", "limit of 500 times", bomb)

    def test_values_in_one_record(self) -> None:
        record = b'{"traceEvents": [{"args": [' + b"0," * 11_000_000
        self.expect_refusal("trace info input", "10 million values", gzip.compress(record, 1))

    def test_outstanding_requests(self) -> None:
        self.expect_refusal("perftest write_bw -q 262144 -t 1000000 -n 1000000", "--tx-depth")
        if CAPS:
            incast = "traffic incast --message 1 --window 1M" + flags("fabric.nodes=64")
            self.expect_refusal(incast, "lower --window")

    def test_nesting(self) -> None:
        deep = "[" * 500_000
        self.expect_refusal("trace info input", "input", '{"traceEvents": ' + deep)
        self.expect_refusal("config --config input", "input", "link: " + deep)
        self.expect_refusal("run --jobs input", "input", "jobs: " + deep)
        self.expect_refusal("verify voq --plan input", "input", "items: " + deep)
        self.expect_refusal("config --config input", "input", "link: &a {x: *a}")
        doubling = (f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
        self.expect_refusal("config --config input", "input", "a0: &a0 x\n" + "".join(doubling))

    def test_ranks(self) -> None:
        self.expect_refusal("trace info input", "1048576", "num_ranks 2000000000\nrank 0 {\n}\n")
        self.expect_refusal("trace info input", "1048576", TABLE.format(2_000_000))
        self.expect_refusal(f"run --trace {SAMPLE} --mirror 40000", "32768")
        widest = TABLE.format(10**6) + "all,all_reduce,1KiB"
        self.expect_refusal("run --trace input", "lower fabric.nodes", widest)

    def test_operations(self) -> None:
        self.expect_refusal(
            f"run --trace {SAMPLE} --mirror 32768 --repeat 100000", "limit is 20000000"
        )
        self.expect_refusal("run --model llama-70b" + flags("parallel.data=1048576"), "parallel")
        if CAPS:
            too_large = "run --model llama-70b" + flags("parallel.data=512")
            self.expect_refusal(too_large, "million operations would take")
        rows = "all,all_reduce,1KiB\n" * 1000
        self.expect_refusal("run --trace input", "limit is 20000000", TABLE.format(10**6) + rows)

    def test_fabric_size(self) -> None:
        self.expect_refusal("traffic uniform" + flags("fabric.nodes=40000"), "32768")
        self.expect_refusal(
            "traffic uniform" + flags("fabric.nodes=32768 node.hcas=2 switch.ports=128"), "LID"
        )
        many = "".join(f'Switch 1 "S-{switch}"\n' for switch in range(50_000))
        self.expect_refusal("config --set fabric.file=input", "49151 LIDs", many)
        if CAPS:
            self.expect_refusal("collective alltoall" + flags("fabric.nodes=1024"), "every pair")

    @unittest.skipIf(IS_SANITIZED, "the sanitizers' own memory hides the program's")
    def test_an_alltoall_has_a_connection_for_each_channel(self) -> None:
        settings = flags("fabric.nodes=768 collective.channels_per_net_peer=4")
        command = "collective alltoall -b 256M" + settings
        done = run(command, self.folder, {resource.RLIMIT_AS: 6 * 10**9, resource.RLIMIT_CPU: 20})
        self.assertEqual(done.returncode, 2)
        self.assertIn(f"{768 * 767 * 4} connections", done.stderr)
        self.assertNotIn("--payload", done.stderr)

    @unittest.skipIf(IS_SANITIZED, "the sanitizers' own memory hides the program's")
    def test_memory_estimates_are_true(self) -> None:
        """With a fifth less than a run takes, it is refused, and told about what it takes."""
        (self.folder / "calls.csv").write_text(TABLE.format(2) + "all,all_reduce,8B\n" * 30_000)
        for command in (
            "perftest write_lat -n 5" + flags("fabric.nodes=4096"),
            "perftest write_lat -n 5 --preset roce --counters" + flags("fabric.nodes=2048"),
            "perftest write_bw -s 8 -q 40000 -t 1 -n 5",
            "perftest write_bw -s 8 -q 100 -t 5000 -n 5000",
            "perftest write_bw -s 32M -n 5 --payload",
            "collective alltoall -b 12M" + flags("fabric.nodes=80"),
            "collective alltoall -b 1M" + flags("fabric.nodes=32 node.gpus=8"),
            "collective alltoall -b 1M" + flags("fabric.nodes=96 collective.qps_per_connection=4"),
            "collective all_reduce -b 1M --algo tree" + flags("fabric.nodes=128 node.gpus=8"),
            "collective all_reduce -b 1M --algo sharp" + flags("fabric.nodes=128 node.gpus=8"),
            "collective reduce_scatter -b 4M --algo sharp" + flags("fabric.nodes=128 node.gpus=8"),
            "collective all_gather -b 8M --payload",
            "run --trace calls.csv",
        ):
            with self.subTest(command=command):
                peak = peak_memory(command, self.folder)
                done = run(command, self.folder, {resource.RLIMIT_DATA: int(0.8 * peak)})
                self.assertEqual(done.returncode, 2, done.stderr)
                told = re.search(r"about (\d+) MiB of memory.* has (\d+) MiB in use", done.stderr)
                assert told, done.stderr
                self.assertAlmostEqual((int(told[1]) + int(told[2])) * MIB / peak, 1, delta=0.25)

    @unittest.skipIf(IS_SANITIZED, "AddressSanitizer reserves terabytes of addresses")
    def test_running_out_of_memory_names_the_cause(self) -> None:
        # Queues that fill as the run goes on are in no estimate.
        command = "traffic uniform --duration 100us" + flags("fabric.nodes=512")
        done = run(command, self.folder, {resource.RLIMIT_DATA: 50 * MIB})
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn("more memory than the 50 MiB", done.stderr)

    def test_payload_and_sweeps(self) -> None:
        self.expect_refusal("collective all_reduce -b 2000G", "limit")
        self.expect_refusal("collective all_reduce -b 1000G --payload", "--payload")
        self.expect_refusal("sweep --vary seed=1..1000000+1 -- " + "perftest write_bw", "100000")
