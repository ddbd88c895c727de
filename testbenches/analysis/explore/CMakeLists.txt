inflight_library(explore PUBLIC inflight::system Boost::json)
