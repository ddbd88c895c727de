# A server of B200 GPUs, where each ConnectX-7 shares a PCIe switch with its GPU.
version: 1
node.gpu: b200
# The CPU's memory is further off than the GPU's. Fitted: see docs/validation.md.
host.memory_latency: 570ns
