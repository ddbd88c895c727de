inflight_library(system
  SOURCES command_files.cpp data_folder.cpp huge_pages.cpp interrupts.cpp output_files.cpp
          output_folder.cpp process.cpp shell_words.cpp
  PUBLIC inflight::base
  PRIVATE Boost::headers)
