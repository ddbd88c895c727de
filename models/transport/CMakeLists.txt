inflight_library(transport PUBLIC inflight::link)
