add_subdirectory(html)

inflight_library(output FOLDERS recorders sampling
  PUBLIC inflight::html inflight::study inflight::verdict
  PRIVATE inflight::bench Boost::json)
