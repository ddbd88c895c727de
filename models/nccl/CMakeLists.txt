inflight_library(nccl PUBLIC inflight::gpu)
