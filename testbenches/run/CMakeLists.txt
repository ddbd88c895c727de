inflight_library(run PUBLIC inflight::cost inflight::nccl inflight::numbers inflight::presets inflight::traces)
