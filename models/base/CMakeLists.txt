inflight_library(base
  SOURCES collective_kind.cpp data_type.cpp file_drafts.cpp input_file.cpp latency_histogram.cpp
          level_meter.cpp line_reader.cpp random.cpp rank_delays.cpp reduce_op.cpp settings.cpp
          settings_yaml.cpp text.cpp text_width.cpp units.cpp yaml_check.cpp
  PUBLIC fmt::fmt
  PRIVATE yaml-cpp Boost::headers ICU::uc LibArchive::LibArchive ZLIB::ZLIB)
