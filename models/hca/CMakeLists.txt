inflight_library(hca PUBLIC inflight::transport Boost::headers)
