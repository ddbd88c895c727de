inflight_embed(plans.inc plans ${PROJECT_SOURCE_DIR}/rtl/plan/*.yaml)
file(GLOB stimuli CONFIGURE_DEPENDS stimuli/*.cpp)
file(GLOB benches CONFIGURE_DEPENDS switch_bench*.cpp)

inflight_library(verify
  SOURCES block_bench.cpp pin_module.cpp plan.cpp regression.cpp stimulus.cpp vector_replay.cpp
          ${stimuli} ${benches}
  PUBLIC inflight::cosim
  PRIVATE yaml-cpp)
target_include_directories(inflight_verify PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Each has its own Request and Config.
set_source_files_properties(${stimuli} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
