add_subdirectory(html)

inflight_library(output PUBLIC inflight::html inflight::run PRIVATE Boost::json)
