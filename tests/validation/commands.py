"""The `inflight` command that stands for each figure, and how to read its result.

Only what a source states goes into a set's line below. What it does not state gets the one
assumption that docs/validation.md lists for all sets.
"""

from typing import Any

from figures import GIB, KIB, MIB, Figure

CONNECTX5 = "--config docs/examples/connectx5.yaml"
B200_SERVER = "--config docs/examples/b200_server.yaml"
# MPI has no kernel to launch, no proxy and no thread blocks, and Hopper's path has no flush.
HOST_MPI = (
    "node.gpu=h100 collective.launch_latency=0ns collective.proxy_latency=0ns "
    "collective.protocol=simple collective.step_time.simple=0ns collective.channels=1 "
    "node.channel_rate=160000Gb/s"
)

# By set: its products, then the settings that its source states.
MACHINES = {
    "p01": ("--preset quantum2", "hca.inline_limit=236B"),
    "p02": (B200_SERVER, ""),
    "p03": (B200_SERVER, ""),
    "p04": (B200_SERVER, ""),
    "p06": ("--preset quantum", "link.rate=100Gb/s link.uplink.rate=200Gb/s"),
    "p07": ("--preset quantum", ""),
    "p10": (f"--preset quantum {CONNECTX5}", "hca.inline_limit=0B"),
    "p11": (f"--preset quantum {CONNECTX5}", "hca.inline_limit=188B"),
    "p13": (f"--preset roce {CONNECTX5}", "link.mtu=1KiB"),
    "p15": ("--preset roce", "link.rate=200Gb/s link.mtu=1KiB pcie.lanes=4"),
    "p17": ("--preset quantum2", ""),
    "p18": ("--preset quantum", ""),
    "p19": ("--preset quantum", ""),
    "c01": ("--preset quantum2", "node.gpu=h100"),
    "c02": ("--preset quantum2", "node.gpu=h100 collective.nccl=2.18"),
    "c04": (B200_SERVER, ""),
    "c05": (B200_SERVER, ""),
    "c06": (B200_SERVER, ""),
    "c11": ("--preset quantum", "node.hcas=4 collective.collnet=true collective.nccl=2.18"),
    "s01": (
        f"--preset quantum {CONNECTX5}",
        f"fabric.nodes=128 switch.ports=36 sharp.llt.payload=256B {HOST_MPI}",
    ),
    "s02": ("--preset quantum", HOST_MPI),
    "e01": ("--preset roce --config docs/examples/dcqcn_paper.yaml", ""),
}

PERFTEST_NAMES = {"write_bibw": "write_bw -b", "osu_latency": "send_lat", "osu_bw": "send_bw -t 64"}
PERFTEST_VARIANTS = {
    "GPU to host": "--use_cuda --cuda_side client",
    "host to GPU": "--use_cuda --cuda_side server",
    "GPU to GPU": "--use_cuda",
    "4 QPs": "-q 4",
    "no-inline": "--set hca.inline_limit=0B",
}
FABRICS_BY_HOPS = {0: "fabric.topology=back_to_back", 1: "", 3: "fabric.nodes_per_leaf=4"}
GBPS_IN_UNITS = {"Gb/s": 1, "MB/s": 1e3 / 8, "MiB/s": 1e9 / 8 / MIB}


def is_perftest(figure: Figure) -> bool:
    return figure.set.startswith("p")


def measured_bytes(figure: Figure) -> int:
    """Where no size is stated: perftest's default, or the top of the sweep that has a peak."""
    if figure.bytes is not None:
        return figure.bytes
    if is_perftest(figure):
        return 2 if figure.unit == "us" else 64 * KIB
    return 16 * GIB if figure.variant == "peak" else 256 * MIB


def packet_hops(figure: Figure, size: int) -> float:
    """A rough price of a collective. The rest are cheap."""
    if not figure.set.startswith("c") or figure.nodes == 1:
        return 0
    crossings = {
        "all_reduce": 1 if "collnet" in figure.variant else 2,
        "alltoall": figure.gpus or 1,
    }
    return 2 * (figure.nodes or 1) * crossings.get(figure.test, 1) * size / (4 * KIB)


def command_for(figure: Figure, size: int) -> list[str]:
    products, settings = MACHINES[figure.set]
    if is_perftest(figure):
        words = f"perftest {PERFTEST_NAMES.get(figure.test, figure.test)} -s {size} "
        words += PERFTEST_VARIANTS.get(figure.variant, "")
        words += " -c UD" if figure.set == "p11" else ""
        settings += " " + FABRICS_BY_HOPS[1 if figure.hops is None else figure.hops]
        if figure.unit != "us" and not figure.test.startswith("osu"):
            settings += " hca.inline_limit=0B"  # perftest's default for bandwidth.
    elif figure.test == "incast":
        assert figure.nodes is not None
        words = f"traffic incast --senders {figure.nodes - 1} --duration 100ms --warmup 50ms"
        settings += f" fabric.nodes={figure.nodes}"
    else:
        algorithm = "auto" if figure.variant in ("", "peak") else figure.variant
        words = f"collective {figure.test} -b {size} --algo {algorithm}"
        if figure.gpus:
            settings += f" fabric.nodes={figure.nodes} node.gpus={figure.gpus}"
            if figure.gpus > 1 and figure.nodes != 1:
                settings += " fabric.topology=rail"
                settings += "" if "node.hcas" in settings else f" node.hcas={figure.gpus}"
    return f"{words} {products}".split() + [
        word for setting in settings.split() for word in ("--set", setting)
    ]


def value_in(result: dict[str, Any], figure: Figure, size: int) -> float:
    """In the figure's unit. The time of a shortened run is scaled to the measured size."""
    if figure.unit == "KB":
        return result["queues"][0]["p95_bytes"] / 1e3
    if figure.test == "incast":
        return 40 * result["throughput"]
    row = result["rows"][0]
    if figure.unit == "us":
        return row["time_ns"] / 1e3 * measured_bytes(figure) / size
    if figure.unit == "GB/s":
        return row["busbw_GBps"]
    if figure.unit == "%":
        return 100 * row["algbw_GBps"] / (200 / 8)
    return row["bandwidth_Gbps"] * GBPS_IN_UNITS[figure.unit]
