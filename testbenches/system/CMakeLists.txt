inflight_library(system
  SOURCES data_folder.cpp huge_pages.cpp interrupts.cpp output_files.cpp process.cpp shell_words.cpp
  PUBLIC inflight::base
  PRIVATE Boost::headers)
