"""A recording of several sizes is those of each size alone, one after the other."""

import itertools
import json
import struct
import tempfile
import unittest
from pathlib import Path

from program import flags, result_of, run

COLLECTIVE = "collective all_reduce" + flags("fabric.nodes=4")
SIZES = ("1K", "32K", "1M")
ALL_SIZES = "-b 1K -e 1M -f 32"
ERF_STAMP_BYTES = 8
Timed = tuple[int, object]


class Recordings(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def record(self, command: str, name: str = "file", code: int = 0) -> bytes:
        done = run(f"{command} file", self.folder)
        self.assertEqual(done.returncode, code, done.stderr)
        return (self.folder / name).read_bytes()

    def packets(self, command: str, name: str = "file", code: int = 0) -> list[Timed]:
        """Each one's time in nanoseconds, and its bytes."""
        data = self.record(f"{command} --pcap", name, code)
        packets: list[Timed] = []
        at = 24
        while at < len(data):
            seconds, nanoseconds, length = struct.unpack_from("<III", data, at)
            octets = data[at + 16 : at + 16 + length]
            packets.append((seconds * 10**9 + nanoseconds, octets[ERF_STAMP_BYTES:]))
            at += 16 + length
        self.assertEqual(at, len(data))
        return packets

    def expect_in_turn(self, whole: list[Timed], parts: list[list[Timed]]) -> None:
        """The items are a time, and what must be the same but for that."""
        self.assertEqual([time for time, _ in whole], sorted(time for time, _ in whole))
        self.assertEqual(len(whole), sum(map(len, parts)))
        rest = iter(whole)
        for part in parts:
            shifted = list(itertools.islice(rest, len(part)))
            origin = shifted[0][0] - part[0][0]
            self.assertEqual([(time - origin, item) for time, item in shifted], part)

    def test_a_capture_has_every_packet(self) -> None:
        for more in ("--payload", "--preset roce", "--background permutation"):
            with self.subTest(more):
                self.expect_in_turn(
                    self.packets(f"{COLLECTIVE} {more} {ALL_SIZES}"),
                    [self.packets(f"{COLLECTIVE} {more} -b {size}") for size in SIZES],
                )

    def test_a_size_that_fails_or_is_stopped_is_captured_once(self) -> None:
        cut = COLLECTIVE + flags("fabric.faults=node1:down@40us hca.timeout=10us")
        self.expect_in_turn(
            self.packets(f"{cut} -b 1K -e 1G -f 1024", code=3),
            [self.packets(f"{cut} -b 1K"), self.packets(f"{cut} -b 1M", code=3)],
        )
        short = COLLECTIVE + flags("limit.simulated_time=50us")
        stopped = self.packets(f"{short} -b 1K -e 1G -f 1024", "file.partial", 3)
        first = self.packets(f"{COLLECTIVE} -b 1K")
        self.assertEqual(stopped[: len(first)], first)
        self.assertGreater(len(stopped), len(first))

    def test_a_timeline_has_every_call_on_its_rank_s_track(self) -> None:
        def calls(sizes: str) -> list[Timed]:
            events = json.loads(self.record(f"{COLLECTIVE} {sizes} --timeline"))["traceEvents"]
            names = [each["args"]["name"] for each in events if each["name"] == "process_name"]
            self.assertEqual(names, ["rank 0", "rank 1", "rank 2", "rank 3", "fabric"])
            return [
                (round(1000 * each["ts"]), (each["dur"], each["args"]))
                for each in events
                if each["ph"] == "X" and each["pid"] == 1
            ]

        self.expect_in_turn(calls(ALL_SIZES), [calls(f"-b {size}") for size in SIZES])

    def test_waves_count_every_size_s_packets(self) -> None:
        def sent(sizes: str) -> list[int]:
            command = f"{COLLECTIVE} {sizes} --watch switch0.port1.PortXmitPkts --vcd"
            lines = self.record(command).decode().splitlines()
            times = [int(line[1:]) for line in lines if line.startswith("#")]
            self.assertEqual(times, sorted(set(times)))
            return [int(line[1:].split()[0], 2) for line in lines if line.startswith("b")]

        self.assertEqual(sent(ALL_SIZES), [n for size in SIZES for n in sent(f"-b {size}")])

    def test_a_followed_packet_is_counted_from_the_first_size(self) -> None:
        command = "perftest write_bw -n 5 --follow node0:"
        for number, size in ((1, 2), (6, 4), (51, 2048)):
            packet = result_of(f"{command}{number} -a")["packet"]
            alone = result_of(f"{command}1 -s {size}")["packet"]
            self.assertEqual(packet["text"], alone["text"].replace("packet 1", f"packet {number}"))
            self.assertEqual(len(packet["stages"]), len(alone["stages"]))


if __name__ == "__main__":
    unittest.main()
