# NVIDIA Quantum (HDR InfiniBand, with SHARP) and ConnectX-6.
version: 1
link:
  rate: 200Gb/s
switch:
  ports: 40
hca:
  message_rate: 215M/s
  tx_latency: 85ns # These two are fitted: see docs/validation.md.
  rx_latency: 85ns
pcie:
  generation: 4
sharp.version: v2
node.gpu: a100
# Assumed: Quantum-2's packet rate and reduction engine, in proportion to the chip's bandwidth.
switch.packet_rate: 20800M/s
sharp.alu.count: 20
sharp.buffer: 1MiB
sharp.memory.banks: 12
