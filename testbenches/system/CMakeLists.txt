inflight_library(system PUBLIC inflight::base PRIVATE Boost::headers)
