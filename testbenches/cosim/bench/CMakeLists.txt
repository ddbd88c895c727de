inflight_embed(plans.inc plans ${PROJECT_SOURCE_DIR}/rtl/plan/*.yaml)
file(GLOB stimuli CONFIGURE_DEPENDS stimuli/*.cpp)

inflight_library(bench FOLDERS stimuli devices ../../verify PUBLIC inflight::cosim PRIVATE yaml-cpp)
target_include_directories(inflight_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Each has its own Request and Config.
set_source_files_properties(${stimuli} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
