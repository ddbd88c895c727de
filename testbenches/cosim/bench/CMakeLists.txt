inflight_embed(plans.inc plans ${PROJECT_SOURCE_DIR}/rtl/plan/*.yaml)
file(GLOB stimuli CONFIGURE_DEPENDS stimuli/*.cpp)

inflight_library(bench FOLDERS stimuli devices ../../verify PUBLIC inflight::cosim PRIVATE yaml-cpp)
target_include_directories(inflight_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Each has its own Request and Config.
set_source_files_properties(${stimuli} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Benches throw on the stacks of SystemC's threads. AddressSanitizer does not know those stacks, so
# it leaves the guards of the unwound frames behind, and takes the next frames for errors.
foreach(library inflight_bench inflight_cosim)
  target_compile_options(${library} PRIVATE "$<$<CONFIG:Sanitize>:SHELL:-mllvm -asan-stack=0>")
endforeach()
