inflight_embed(presets.inc presets *.yaml)
inflight_library(presets PUBLIC inflight::base)
target_include_directories(inflight_presets PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
