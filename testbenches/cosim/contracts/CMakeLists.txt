inflight_library(contracts PUBLIC inflight::sharp)
