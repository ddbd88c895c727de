inflight_library(verdict PUBLIC inflight::run)
