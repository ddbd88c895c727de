inflight_library(gpu PUBLIC inflight::fabric)
