add_subdirectory(html)

inflight_library(output FOLDERS sampling PUBLIC inflight::html inflight::run PRIVATE Boost::json)
