#!/usr/bin/env python3
"""Fuzzes each parser for so much CPU time. It goes on from the corpus and the time of earlier runs.

The seeds are the files that the tests write, and the samples. A finding is kept under findings/,
and ends that parser's turn; "INFLIGHT_FUZZ=PARSER inflight_fuzz FILE" repeats it.
"""

import argparse
import gzip
import hashlib
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FUZZER = ROOT / "build/fuzz/bin/inflight_fuzz"
RELEASE = ROOT / "build/release"
WORK = ROOT / "build/fuzz/work"
SEED_TESTS = ["traces/traces", "models/topology/topology", "numbers/numbers", "fuzz/fuzz"]
SEED_COMMANDS = [
    "perftest write_lat -n 2 --rtl all --record vectors --out perftest",
    "collective all_reduce -b 64 --algo sharp --set fabric.nodes=2 --rtl all --record sharp",
    "collective all_reduce -b 64 --preset roce --set fabric.nodes=2 --rtl admission --record roce",
    f"run --trace {ROOT}/traces/samples/pipeline.csv --calls 1..2 --out run",
    "sweep --vary link.length=1m,2m --out sweep -- perftest write_lat -n 2",
    "size --minimize switch.vl_buffer=8KiB,16KiB --out size -- perftest write_lat -n 2",
]
WORDS = ["switch.vl_buffer=16KiB..512KiB", "link.length=1m..9m+2m", "algo=ring;sharp", "1.5M"]
WORDS += ["alu@*.alu[0-3]:drive", "fabric.faults=leaf0.port5:rate=HDR@1us,node0:down@2ms"]
WORDS += ["link.arbitration.low=0:64,1:3", "replay.nodes=0-3,8", "replay.window=1ms..2ms"]
WORDS += ["1=1..8", "20=4KiB,auto", "60=0.5..2+0.25", "100=10ns..1us", "150=100Gb/s;NDR"]
LONGEST_SEED = 40_000


def seeds_in(folder: Path) -> Iterator[bytes]:
    """Each file, and the files of each folder as one input."""
    for place, _, names in os.walk(folder):
        paths = [
            Path(place, name) for name in sorted(names, key=lambda name: name != "result.json")
        ]
        texts = [
            gzip.decompress(path.read_bytes())
            if path.is_relative_to(ROOT) and path.suffix == ".gz"
            else path.read_bytes()
            for path in paths
            if path.is_file()
            and path.stat().st_size <= LONGEST_SEED
            and path.name != "counters.json"
        ]
        yield from texts
        yield b"\n@@\n".join(texts)
        yield b"\n@@\n".join(reversed(texts))


def gather_seeds(seeds: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        environment = {**os.environ, "INFLIGHT_KEEP_SCRATCH": scratch, "RC_PARAMS": "max_success=5"}
        commands = [
            f"{RELEASE}/tests/{test}_tests --gtest_filter=-Long*:Capture*" for test in SEED_TESTS
        ]
        for command in commands + [f"{RELEASE}/bin/inflight {each}" for each in SEED_COMMANDS]:
            subprocess.run(
                command.split(), cwd=scratch, env=environment, capture_output=True, check=False
            )
        folders = [
            ROOT / each
            for each in (
                "traces/samples",
                "docs/examples",
                "models/presets",
                "rtl/plan",
                "tests/data",
            )
        ]
        found = [seed for folder in (Path(scratch), *folders) for seed in seeds_in(folder)]
    seeds.mkdir(parents=True)
    for seed in found:
        if 0 < len(seed) <= LONGEST_SEED:
            (seeds / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def fuzz(parser: str, seconds: int) -> bool:
    """Returns whether it found nothing."""
    folder = WORK / parser
    corpus, findings, spent_file = folder / "corpus", folder / "findings", folder / "seconds"
    flags = [
        "-timeout=120",
        "-entropic_scale_per_exec_time=1",
        "-entropic_feature_frequency_threshold=15",
        "-len_control=100",
        "-rss_limit_mb=6000",
        f"-max_len={LONGEST_SEED}",
        f"-artifact_prefix={findings}/",
    ]
    # Its files are quickest in memory.
    environment = {"TMPDIR": "/dev/shm", **os.environ, "INFLIGHT_FUZZ": parser}
    environment["UBSAN_OPTIONS"] = "halt_on_error=1:print_stacktrace=1"
    environment["ASAN_OPTIONS"] = "malloc_context_size=0"
    if not corpus.exists():
        corpus.mkdir(parents=True)
        findings.mkdir()
        if parser == "words":
            for index, word in enumerate(WORDS):
                (corpus / str(index)).write_text(word)
        else:
            merge = [str(FUZZER), "-merge=1", *flags, str(corpus), str(WORK / "seeds")]
            subprocess.run(merge, env=environment, capture_output=True, check=True)
    spent = float(spent_file.read_text()) if spent_file.exists() else 0.0
    # Merging the seeds goes on past a finding.
    if any(findings.iterdir()):
        print(f"{parser}: FOUND something; mend what {findings} holds, and empty it")
        return False
    if spent >= seconds:
        return True
    cap = int(seconds - spent) + 1
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [FUZZER, *flags, corpus], env=environment, stdout=log, stderr=log
        )
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (cap, cap + 5))
        _, status, usage = os.wait4(process.pid, 0)
    spent += usage.ru_utime + usage.ru_stime
    spent_file.write_text(f"{spent:.1f}")
    text = (folder / "log").read_text(errors="replace")
    is_clean = os.waitstatus_to_exitcode(status) == -signal.SIGXCPU
    last = re.findall(r"^#(\d+).*? cov: (\d+)", text, re.MULTILINE)[-1:] or [("0", "0")]
    verdict = "nothing found" if is_clean else f"FOUND something; see {folder}/log"
    print(f"{parser}: {spent:.0f} s in all, {last[0][0]} inputs now, {last[0][1]} edges, {verdict}")
    # On a busy machine, the kernel ends it a little early.
    return is_clean and fuzz(parser, seconds)


def main() -> int:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parsers", nargs="*", help="default: all")
    arguments.add_argument("--seconds", type=int, default=600)
    options = arguments.parse_args()
    known = subprocess.run([FUZZER], capture_output=True, text=True, check=True).stdout.split()
    if unknown := set(options.parsers) - set(known):
        arguments.error(f"{', '.join(unknown)} is not among {', '.join(known)}")
    if not (WORK / "seeds").exists():
        gather_seeds(WORK / "seeds")
    outcomes = [fuzz(parser, options.seconds) for parser in options.parsers or known]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
