file(GLOB sources CONFIGURE_DEPENDS *.cpp skipping/*.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/quiet_main.cpp)
inflight_library(run
  SOURCES ${sources}
  PUBLIC inflight::cost inflight::nccl inflight::numbers inflight::presets inflight::traces
         inflight::cosim inflight::system
  PRIVATE ZLIB::ZLIB)
inflight_library(quiet_main SOURCES quiet_main.cpp PRIVATE inflight::kernel)
