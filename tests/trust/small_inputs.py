"""The files that settings.toml names."""

import json
import struct
from pathlib import Path

LAYERS = """inflight,1
ranks,4
ranks_per_host,2
ranks,operation,time,size,group,stream
0..1,group,,,left,
2..3,group,,,right,
0 2,group,,,even,
1 3,group,,,odd,
all,gap,2us,,,
0..1,all_reduce,,64KiB,left,
2..3,all_reduce,,64KiB,right,
all,compute,20us,,,
all,compute,90us,,,other
0 2,all_reduce,,1KiB,even,
1 3,all_reduce,,1KiB,odd,
"""


def ring_of_switches(size: int) -> str:
    """As ibnetdiscover prints it, with an HCA on port 1 of each."""
    text = ""
    for at in range(size):
        own, hca, after, before = 10 + at, 1 + at, 10 + (at + 1) % size, 10 + (at - 1) % size
        text += f"""Switch 3 "S-{own:016x}" # "ring{at}" base port 0 lid {own} lmc 0
[1] "H-{hca:016x}"[1]({hca:x}) # "host{at}" lid {hca} 4xHDR
[2] "S-{after:016x}"[3] # "next" lid {after} 4xHDR
[3] "S-{before:016x}"[2] # "last" lid {before} 4xHDR

Ca 1 "H-{hca:016x}" # "host{at}"
[1]({hca:x}) "S-{own:016x}"[1] # lid {hca} lmc 0 "ring{at}" lid {own} 4xHDR

"""
    return text


def clockwise_tables() -> str:
    text = ""
    for at in range(4):
        text += f"Unicast lids [0-13] of switch Lid {10 + at} guid 0x{10 + at:016x} ('ring{at}'):\n"
        text += "".join(f"0x{1 + to:04x} {1 if to == at else 2:03}\n" for to in range(4))
        text += "13 lids dumped\n"
    return text


def fp8_extremes() -> bytes:
    """Two ranks, with a pair whose sum overflows e4m3 and a pair of its subnormals."""
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }".ljust(117) + b"\n"
    return b"\x93NUMPY\x01\x00\x76\x00" + header + struct.pack("<4f", 448, 2**-9, 448, 2**-9)


def chakra_all_reduce() -> bytes:
    """Of 64 bytes, as another writer than ours gives it: without a type."""

    def sized(data: bytes) -> bytes:
        return bytes([len(data)]) + data

    def attribute(name: bytes, value: int) -> bytes:
        return b"\x52" + sized(b"\x0a" + sized(name) + b"\x48" + bytes([value]))

    node = b"\x08\x01\x18\x07" + attribute(b"comm_type", 0) + attribute(b"comm_size", 64)
    return sized(b"\x0a" + sized(b"0.0.4")) + sized(node)


def call_in_unnamed_group() -> str:
    entry = {
        "profiling_name": "nccl:all_reduce",
        "input_sizes": [[1024]],
        "input_dtypes": ["Float"],
        "output_sizes": [[1024]],
        "output_dtypes": ["Float"],
        "collective_seq_id": 1,
        "record_id": 0,
    }
    return json.dumps({"version": "2.4", "entries": [entry]})


def write_small_inputs(folder: Path) -> None:
    texts = {
        "ring3": ring_of_switches(3),
        "ring4": ring_of_switches(4),
        "clockwise": clockwise_tables(),
        "layers.csv": LAYERS,
        "both/flows.cm": "Nodes 2\nConnections 1\n0->1 start 5000000 size 4096\n",
        "both/flows.txt": "1\n0 1 3 100 8192 0\n",
        "near.json": json.dumps({"a": [0, 1], "b": [2, 3]}),
        "far.json": json.dumps({"a": [0, 2], "b": [1, 3]}),
        **{f"recorder/rank{rank}.json": call_in_unnamed_group() for rank in range(4)},
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    (folder / "extremes.npy").write_bytes(fp8_extremes())
    (folder / "job.0.et").write_bytes(chakra_all_reduce())
