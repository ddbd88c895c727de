# The model's settings that follow from ifl_switch and ifl_reducer, on 400Gb/s links.
version: 1
switch:
  # A head is read from its queue 4 cycles after it came, and reaches the output's arbiter 5 later.
  stage: {receive: 1, route: 1, enqueue: 1, allocate: 1, crossbar: 5, transmit: 1}
  speedup: 1.212 # A packet of 82.4 ns crosses as 65 words, and 3 cycles to turn round.
  cell: 1B # No packet cuts in at an output, but one that is overdue does at its input.
fabric:
  routing: static
sharp:
  memory: {banks: 16, word: 64B, ports: 2}
