# NVIDIA ConnectX-5 at 100 Gb/s, on top of the quantum or the roce preset.
version: 1
link.rate: 100Gb/s
pcie.generation: 3
# Fitted: see docs/validation.md.
pcie.latency: 330ns
pcie.link_overhead: 0.16
hca.tx_latency: 245ns
hca.rx_latency: 245ns
