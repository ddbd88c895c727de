inflight_library(link FOLDERS credit pfc PUBLIC inflight::kernel inflight::stats
                 PRIVATE Boost::headers ZLIB::ZLIB)
