inflight_library(sharp PUBLIC inflight::switch inflight::hca inflight::numeric)
