# The model's settings that follow from ifl_switch and ifl_reducer, on 400Gb/s links.
version: 1
switch:
  # Parse and look up; write the queue; grant and accept; read and cross; the output's queue and register.
  stage: {receive: 1, route: 1, enqueue: 1, allocate: 2, crossbar: 2, transmit: 3}
  speedup: 1.212 # A packet of 82.4 ns crosses as 65 words, and 3 cycles to turn round.
  cell: 1B # No packet cuts in at an output, but one that is overdue does at its input.
fabric:
  routing: static
sharp:
  memory: {banks: 16, word: 64B, ports: 2}
