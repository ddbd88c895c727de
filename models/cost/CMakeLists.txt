# gate_table.csv is compiled in, so that users need no Yosys. synthesize.cmake regenerates it.
inflight_embed(gate_table.inc tables gate_table.csv)
inflight_library(cost PUBLIC inflight::fabric PRIVATE Boost::headers)
target_include_directories(inflight_cost PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
