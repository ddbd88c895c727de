"""A cocotb bench for a credit.sender, which holds each result to the golden model's."""

import random
from collections import deque
from collections.abc import Iterator
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, ReadOnly
from golden import Golden

REQUESTS = 2000
MASK = 0xFFF
OUTPUTS = ("lane_o", "refused_o", "fctbs_o", "available_o")


def requests() -> Iterator[dict[str, int]]:
    """Limits creep ahead and packets chase them, so credit runs out and the counters wrap."""
    limits = [0] * 4
    for _ in range(REQUESTS):
        lane = random.randrange(len(limits))
        if random.randrange(3) == 0:
            limits[lane] = (limits[lane] + random.randint(0, 120)) & MASK
            yield {"action_i": 0, "lane_i": lane, "value_i": limits[lane]}
        else:
            yield {"action_i": 1, "lane_i": lane, "value_i": random.randint(1, 65)}


async def reset(dut: Any) -> None:
    dut.counter_mask_i.value = MASK
    dut.in_valid_i.value = 0
    dut.rst_ni.value = 0
    await ClockCycles(dut.clk_i, 5, rising=False)
    dut.rst_ni.value = 1
    while not dut.idle_o.value:
        await FallingEdge(dut.clk_i)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def matches_the_model(dut: Any) -> None:
    Clock(dut.clk_i, 2, unit="ns").start()
    model = Golden("credit.sender")
    model.reset(counter_mask_i=MASK)
    await reset(dut)

    waiting = requests()
    offer = None
    expected: deque[dict[str, int]] = deque()
    compared = 0
    while compared < REQUESTS:
        # Inputs change on the falling edge, and what has then settled holds at the rising one.
        await FallingEdge(dut.clk_i)
        if offer is None and random.randrange(5) != 0:
            offer = next(waiting, None)
        for port, value in (offer or {}).items():
            dut[port].value = value
        dut.in_valid_i.value = offer is not None
        dut.out_ready_i.value = random.randrange(4) != 0
        await ReadOnly()

        if dut.out_valid_o.value and dut.out_ready_i.value:
            assert expected, "a result without a request"
            actual = {port: int(dut[port].value) for port in OUTPUTS}
            modelled = expected.popleft()
            assert actual == modelled, f"result {compared} is {actual}, and the model's {modelled}"
            compared += 1
        if offer is not None and dut.in_ready_o.value:
            model.step(**offer)
            expected.append({port: model.get(port) for port in OUTPUTS})
            offer = None
    model.close()
    cocotb.log.info("%d results compared", compared)
