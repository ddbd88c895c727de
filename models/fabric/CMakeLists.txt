inflight_library(fabric PUBLIC inflight::sharp inflight::topology)
