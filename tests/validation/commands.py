"""The `inflight` command that stands for each figure, and how to read its result.

Only what a source states goes into a set's line below. What it does not state gets the one
assumption that docs/validation.md lists for all sets.
"""

import math
from typing import Any

from figures import GIB, KIB, MIB, Figure

CONNECTX5 = "--config docs/examples/connectx5.yaml"
B200_SERVER = "--config docs/examples/b200_server.yaml"
A100 = "--preset quantum"
H100 = "--preset quantum2"
# Where a source names no release of NCCL, it gets one from its GPU's time.
A100_RELEASE = "collective.nccl=2.18"
H100_RELEASE = "collective.nccl=2.26"
B200_RELEASE = "collective.nccl=2.28"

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
    "c01": (H100, "collective.nccl=2.29"),
    "c02": (H100, "collective.nccl=2.18"),
    "c04": (B200_SERVER, "collective.nccl=2.29"),
    "c05": (B200_SERVER, "collective.nccl=2.28 collective.qps_per_connection=2"),
    "c06": (B200_SERVER, ""),
    "c11": (A100, "node.hcas=4 collective.collnet=true collective.nccl=2.8"),
    "c40": (H100, "collective.nccl=2.26"),
    "c45": (H100, "collective.nccl=2.29"),
    "c47": (B200_SERVER, B200_RELEASE),
    "c48": (f"--preset roce {B200_SERVER}", B200_RELEASE),
    "c50": (A100, f"{A100_RELEASE} collective.qps_per_connection=2"),
    "c52": (A100, A100_RELEASE),
    "c53": (A100, A100_RELEASE),
    "c54": (A100, "node.hcas=4 collective.nccl=2.8"),
    "c55": (f"--preset quantum {CONNECTX5}", "node.gpu=v100 node.hcas=2 collective.nccl=2.8"),
    "c61": ("", "node.gpu=gb200 node.nvlink.domain=64 collective.nccl=2.29"),
    "c62": ("", "node.gpu=gb200 node.nvlink.domain=72"),
    "c63": (H100, H100_RELEASE),
    "c64": ("-d fp16", ""),
    "s01": (
        f"--preset quantum {CONNECTX5}",
        "fabric.nodes=128 switch.ports=36 sharp.llt.payload=256B sharp.host.call_time=0ns",
    ),
    "s02": ("--preset quantum", ""),
    "s40": ("--preset quantum", "link.rate=100Gb/s fabric.nodes=128"),
    "s41": (A100, f"{A100_RELEASE} collective.collnet=true"),
    "e01": ("--preset roce --config docs/examples/dcqcn_paper.yaml", ""),
}

# What differs within a set.
VARIANT_SETTINGS = {
    ("alltoall", "first run"): "collective.channels_per_net_peer=1",
    ("alltoall", "second run"): "collective.channels_per_net_peer=2",
    ("sendrecv", "first run"): "collective.channels_per_net_peer=2",
}
VARIANT_GPUS = {
    "A100": "node.gpu=a100 collective.nccl=2.26",
    **{name: f"node.gpu={name.lower()} collective.nccl=2.29" for name in ("H100", "H200", "B200")},
}
ALGORITHMS = ("ring", "tree", "nvls_tree", "collnet_chain", "collnet_direct", "sharp_host")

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


def is_collective(figure: Figure) -> bool:
    return figure.set[0] in "cs"


def measured_bytes(figure: Figure) -> int:
    """The size that was asked for, which nccl-tests rounds down to equal shares before it prints it.

    Where none is stated, it is perftest's default, or the top of the sweep that has a peak.
    """
    if figure.bytes is not None:
        return 1 << round(math.log2(figure.bytes)) if is_collective(figure) else figure.bytes
    if is_perftest(figure):
        return 2 if figure.unit == "us" else 64 * KIB
    return 16 * GIB if figure.variant == "peak" else 256 * MIB


def algorithm_of(figure: Figure) -> str:
    return figure.variant if figure.variant in ALGORITHMS else "auto"


def set_flags(settings: str) -> list[str]:
    return [word for setting in settings.split() for word in ("--set", setting)]


def collective_command(figure: Figure, sizes: str, algorithm: str) -> list[str]:
    """`sizes` are flags, such as -b 8."""
    products, settings = MACHINES[figure.set]
    settings += " " + VARIANT_GPUS.get(figure.variant, "")
    settings += " " + VARIANT_SETTINGS.get((figure.test, figure.variant), "")
    if figure.gpus:
        settings += f" fabric.nodes={figure.nodes} node.gpus={figure.gpus}"
        if figure.gpus > 1 and figure.nodes != 1:
            settings += " fabric.topology=rail"
            settings += "" if "node.hcas" in settings else f" node.hcas={figure.gpus}"
    words = f"collective {figure.test} {sizes} {products}"
    if algorithm != "auto":
        words += f" --algo {algorithm}"
    return words.split() + set_flags(settings)


def command_for(figure: Figure) -> list[str]:
    size = measured_bytes(figure)
    if is_collective(figure):
        return collective_command(figure, f"-b {size}", algorithm_of(figure))
    products, settings = MACHINES[figure.set]
    if is_perftest(figure):
        words = f"perftest {PERFTEST_NAMES.get(figure.test, figure.test)} -s {size} "
        words += PERFTEST_VARIANTS.get(figure.variant, "")
        words += " -c UD" if figure.set == "p11" else ""
        settings += " " + FABRICS_BY_HOPS[1 if figure.hops is None else figure.hops]
        if figure.unit != "us" and not figure.test.startswith("osu"):
            settings += " hca.inline_limit=0B"  # perftest's default for bandwidth.
    else:
        assert figure.nodes is not None
        words = f"traffic incast --senders {figure.nodes - 1} --duration 100ms --warmup 50ms"
        settings += f" fabric.nodes={figure.nodes}"
    return f"{words} {products}".split() + set_flags(settings)


def value_in(result: dict[str, Any], figure: Figure) -> float:
    """In the figure's unit, for anything but a collective."""
    if figure.unit == "KB":
        return result["queues"][0]["p95_bytes"] / 1e3
    if figure.test == "incast":
        return 40 * result["throughput"]
    row = result["rows"][0]
    if figure.unit == "us":
        return row["time_ns"] / 1e3
    return row["bandwidth_Gbps"] * GBPS_IN_UNITS[figure.unit]
