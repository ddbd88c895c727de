inflight_library(base PUBLIC fmt::fmt
  PRIVATE yaml-cpp Boost::headers ICU::uc LibArchive::LibArchive ZLIB::ZLIB)
