inflight_library(kernel PUBLIC inflight::base inflight::systemc)
