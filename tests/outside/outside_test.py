"""Installing, packaging, fetching and finding. The examples are built by the manual's pages."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ["INFLIGHT_PREFIX"])
BUILD = Path(os.environ["INFLIGHT_BUILD"])
PROGRAM = PREFIX / "bin/inflight"
EXAMPLE = PREFIX / "share/inflight/examples/own_sc_main"
WITHOUT_VERILATOR = "-DCMAKE_DISABLE_FIND_PACKAGE_verilator=ON"


class InScratch(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, *words: str | Path, succeeds: bool = True, **environment: str) -> str:
        """Both streams, with any white space as one space."""
        done = subprocess.run(
            words,
            cwd=self.folder,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode == 0, succeeds, done.stdout)
        return " ".join(done.stdout.split())


class Installed(InScratch):
    def test_nothing_refers_to_the_checkout(self) -> None:
        for path in PREFIX.rglob("*.cmake"):
            self.assertNotIn(str(ROOT), path.read_text(), path)
        self.assertNotIn(str(ROOT), self.output_of("readelf", "--dynamic", PROGRAM))

    def test_each_public_header_compiles_alone_and_brings_no_machinery(self) -> None:
        headers = PREFIX / "include/inflight"
        systemc = self.output_of("pkg-config", "--cflags", "systemc").split()
        compiler = ("c++", "-std=c++17", "-fsyntax-only", "-xc++", *systemc)
        folders = (f"-I{headers.parent}", f"-I{headers}/internal")
        for header in headers.glob("*.h"):
            included = self.output_of(*compiler, *folders, "-H", header)
            if header.stem in ("workloads", "run", "results"):
                for heavy in ("/systemc", "/boost/", "/fabric.h", "/simulation.h", "/replayer.h"):
                    self.assertNotIn(heavy, included, header)
        self.assertFalse((headers / "internal/models/nccl/communicator.h").exists())

    def test_the_insides_of_the_devices_are_not_installed(self) -> None:
        names = {path.name for path in (PREFIX / "include").rglob("*.h")}
        self.assertIn("switch_device.h", names)
        insides = {"link_port.h", "pipeline.h", "crossbar.h", "send_engine.h", "tree_node.h"}
        self.assertEqual(names & insides, set())

    def test_it_says_its_version_and_where_its_data_is(self) -> None:
        self.assertRegex(self.output_of(PROGRAM, "--version"), r"^inflight \d+\.\d+\.\d+$")
        data = PREFIX.resolve() / "share/inflight"
        self.assertIn(str(data), self.output_of(PROGRAM, "--help"))
        command = "collective all_reduce -b 1M -d fp64 --algo sharp --rtl alu"
        refusal = self.output_of(PROGRAM, *command.split(), succeeds=False)
        self.assertIn(f"cmake -S '{data}/rtl/custom'", refusal)

    def test_completion(self) -> None:
        script = PREFIX / "share/bash-completion/completions/inflight"
        registered = self.output_of("bash", "-c", 'source "$0"; complete -p inflight', script)
        self.assertIn("inflight --complete", registered)
        for line, expected in {
            "inflight co": "collective config",
            "inflight trace ": "info convert generate",
            "inflight trace info ": "",
            "inflight run --trace ": "",
            "inflight run --pay": "--payload",
            "inflight run --json --preset sp": "spectrum-x",
            "inflight run --model res": "resnet50",
            "inflight collective -b 1M all_": "all_reduce all_gather",
            "inflight collective all_reduce --algo nv": "nvls nvls_tree",
            "inflight traffic f": "flows",
            "inflight config --set switch.vl": "switch.vl_buffer=",
            "inflight config --set switch.queueing=": "voq fifo",
            "inflight config --set fabric.routing=e": "ecmp",
            "inflight size --metric e": "exposed",
            "inflight sweep --vary seed=1,2 -- perftest read": "read_bw read_lat",
        }.items():
            word = re.split("[ =]", line)[-1]
            asked = (PROGRAM, "--complete", "inflight", word, "")
            self.assertEqual(
                self.output_of(*asked, COMP_LINE=line, COMP_POINT="999"), expected, line
            )


class Package(InScratch):
    def test_it_depends_on_every_library_that_it_loads(self) -> None:
        self.output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (package,) = self.folder.glob("inflight_*.deb")
        depends = self.output_of("dpkg-deb", "--field", package, "Depends")
        for library in (
            "libsystemc",
            "libfmt",
            "libyaml-cpp",
            "libarchive",
            "libicu",
            "libboost-json",
        ):
            self.assertIn(library, depends)
        self.output_of("dpkg-deb", "--extract", package, "root")
        sample = "root/usr/share/inflight/traces/samples/incast"
        run = self.output_of("root/usr/bin/inflight", "run", "--trace", sample, "--rtl", "credit")
        self.assertIn(" 0 mismatches", run)


class FindingSystemC(InScratch):
    def configure(self, *options: str, succeeds: bool = True, **environment: str) -> str:
        shutil.rmtree(self.folder / "build", ignore_errors=True)
        command = ("cmake", "-S", EXAMPLE, "-B", "build", f"-Dinflight_ROOT={PREFIX}")
        return self.output_of(
            *command, WITHOUT_VERILATOR, *options, succeeds=succeeds, **environment
        )

    def test_each_way(self) -> None:
        self.assertIn("SystemC is from pkg-config", self.configure())
        home = self.folder / "home"
        self.assertIn(
            "has no include/systemc.h", self.configure(SYSTEMC_HOME=str(home), succeeds=False)
        )
        home.mkdir()
        for name, variable in (("include", "includedir"), ("lib-linux64", "libarchdir")):
            folder = self.output_of("pkg-config", f"--variable={variable}", "systemc")
            (home / name).symlink_to(folder)
        self.assertIn("SystemC is from SYSTEMC_HOME", self.configure(SYSTEMC_HOME=str(home)))
        (home / "SystemCLanguageConfig.cmake").write_text(
            "add_library(SystemC::systemc UNKNOWN IMPORTED)\n"
            "set_property(TARGET SystemC::systemc PROPERTY IMPORTED_LOCATION "
            f"{home}/lib-linux64/libsystemc.so)\n"
        )
        self.assertIn("from the CMake target", self.configure(f"-DCMAKE_PREFIX_PATH={home}"))

    def test_another_standard_is_explained(self) -> None:
        refusal = self.configure("-DCMAKE_CXX_STANDARD=20", succeeds=False)
        self.assertIn("was built as C++17, and this project is C++20", refusal)


class Fetched(InScratch):
    @unittest.skipUnless((ROOT / ".git").exists(), "the sources are no git repository")
    def test_the_models_build_from_git_without_verilator(self) -> None:
        shutil.copytree(EXAMPLE, self.folder / "my project")
        options = (f"-DINFLIGHT_GIT=file://{ROOT}", "-DCMAKE_BUILD_TYPE=None", WITHOUT_VERILATOR)
        self.output_of("cmake", "-S", "my project", "-B", "build", "-G", "Ninja", *options)
        self.output_of("cmake", "--build", "build", "--parallel", "2")
        self.assertIn("1 MiB arrived whole", self.output_of("build/own_sc_main"))


class Layers(InScratch):
    def test_an_include_against_the_direction_fails_the_build(self) -> None:
        for folder, include, is_allowed in (
            ("models/sharp", '"models/link/packet.h"', True),
            ("models/link", '"models/switch/switch.h"', False),
            ("models/hca", '"models/switch/switch.h"', False),
            ("models/gpu", '"../../traces/workload/workload.h"', False),
            ("traces/formats/goal", "<systemc>", False),
            ("testbenches/run/numbers", '"models/numeric/reduce.h"', False),
            ("testbenches/analysis/verdict", '"models/fabric/fabric.h"', False),
            ("testbenches/output/sampling", '"models/fabric/fabric.h"', False),
            ("testbenches/output", '"testbenches/run/result.h"', True),
            ("testbenches/output", '"models/fabric/fabric.h"', False),
            ("testbenches/analysis/study", '"testbenches/run/simulation.h"', False),
            ("testbenches/cli", '"models/fabric/fabric.h"', False),
            ("testbenches/run", "<CLI/CLI.hpp>", False),
            ("models/unheard_of", "<vector>", False),
        ):
            source = self.folder / folder / "part.cpp"
            source.parent.mkdir(parents=True, exist_ok=True)
            source.write_text(f"#include {include}\n")
            script = ROOT / "cmake/CheckLayers.cmake"
            self.output_of("cmake", f"-DROOT={self.folder}", "-P", script, succeeds=is_allowed)
            source.unlink()


class Quickstart(InScratch):
    def test_on_another_distribution_it_lists_what_is_needed_and_installs_nothing(self) -> None:
        (self.folder / "os-release").write_text("ID=fedora\nVERSION_ID=41\n")
        for tool in ("cmake", "apt-get"):
            (self.folder / tool).write_text(f"#!/bin/sh\necho {tool} was called\n")
            (self.folder / tool).chmod(0o755)
        said = self.output_of(
            ROOT / "quickstart",
            "build",
            OS_RELEASE=str(self.folder / "os-release"),
            PATH=f"{self.folder}:{os.environ['PATH']}",
        )
        for expected in ("SystemC 2.3.4", "Verilator 5.006", "cmake was called"):
            self.assertIn(expected, said)
        self.assertNotIn("apt-get was called", said)
