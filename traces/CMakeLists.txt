inflight_library(traces FOLDERS * formats/* PUBLIC inflight::base PRIVATE Boost::json)
# Each shares a namespace with another format's Reader.
set_source_files_properties(formats/flows/htsim.cpp formats/nccl/inspector.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
