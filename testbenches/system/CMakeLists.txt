inflight_library(system
  SOURCES huge_pages.cpp output_files.cpp process.cpp shell_words.cpp
  PUBLIC inflight::base
  PRIVATE Boost::headers)
