# A format, or the generator, is a folder of its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
inflight_library(traces
  SOURCES ${sources}
  PUBLIC inflight::base
  PRIVATE Boost::json)
# Each shares a namespace with another format's Reader.
set_source_files_properties(flows/htsim.cpp nccl/inspector.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
