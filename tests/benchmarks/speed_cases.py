"""Writes the speed cases as htsim connection matrices and topologies, which both programs read."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

MIB = 2**20
LEAF_RADIX = 32


@dataclass(frozen=True)
class Flow:
    source: int
    destination: int
    size: int
    follows_last: bool = False  # It starts when the flow before it in the list has been sent.


@dataclass(frozen=True)
class Case:
    name: str
    hosts: int
    flows: list[Flow]
    in_mean: bool = True

    def write(self, folder: Path) -> tuple[Path, Path]:
        """Returns the paths of the matrix and of the topology."""
        matrix, topology = folder / f"{self.name}.cm", folder / f"{self.name}.topo"
        matrix.write_text("".join(f"{line}\n" for line in self.matrix_lines()))
        topology.write_text("".join(f"{line}\n" for line in self.topology_lines()))
        return matrix, topology

    def matrix_lines(self) -> Iterable[str]:
        triggers = sum(flow.follows_last for flow in self.flows)
        yield f"Nodes {self.hosts}"
        yield f"Connections {len(self.flows)}"
        if triggers:
            yield f"Triggers {triggers}"
        trigger = 0
        for number, flow in enumerate(self.flows, 1):
            words = [f"{flow.source}->{flow.destination} id {number}"]
            words.append(f"trigger {trigger}" if flow.follows_last else "start 0")
            words.append(f"size {flow.size}")
            if number < len(self.flows) and self.flows[number].follows_last:
                trigger += 1
                words.append(f"send_done_trigger {trigger}")
            yield " ".join(words)
        for trigger in range(1, triggers + 1):
            yield f"trigger id {trigger} oneshot"

    def topology_lines(self) -> Iterable[str]:
        yield from (f"Nodes {self.hosts}", "Tiers 2", f"Podsize {self.hosts}")
        for tier, down in enumerate((LEAF_RADIX, self.hosts // LEAF_RADIX)):
            yield from ("", f"Tier {tier}", f"Radix_Down {down}")
            if tier == 0:
                yield f"Radix_Up {LEAF_RADIX}"
            yield "Downlink_speed_Gbps 400"
            yield from ("Downlink_Latency_ns 100", "Switch_Latency_ns 300")


def permutation(hosts: int, size: int) -> Case:
    """Every host sends to another, and no two to the same."""
    shuffler = random.Random(1)
    targets = list(range(hosts))
    while not all(source != target for source, target in enumerate(targets)):
        shuffler.shuffle(targets)
    return Case(f"perm{hosts}", hosts, [Flow(*pair, size) for pair in enumerate(targets)])


def incast(hosts: int, senders: int, size: int) -> Case:
    flows = [Flow(source, 0, size) for source in range(hosts - senders, hosts)]
    return Case(f"incast{senders}", hosts, flows, in_mean=False)


def ring_all_reduce(hosts: int, size: int) -> Case:
    """Each host's share goes twice round the ring, less two steps."""
    flows = [
        Flow((first + step) % hosts, (first + step + 1) % hosts, size // hosts, step > 0)
        for first in range(hosts)
        for step in range(2 * hosts - 2)
    ]
    return Case(f"ring{hosts}", hosts, flows)


def all_cases() -> list[Case]:
    return [
        permutation(128, 16 * MIB),
        permutation(1024, 4 * MIB),
        ring_all_reduce(128, 64 * MIB),
        incast(128, 64, 4 * MIB),
    ]
