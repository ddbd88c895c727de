inflight_library(stats PUBLIC inflight::base)
