inflight_library(topology PUBLIC inflight::base PRIVATE Boost::headers)
