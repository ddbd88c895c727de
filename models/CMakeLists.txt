# With sanitizers, optimising pays only where the tests spend their time.
add_compile_options($<$<CONFIG:Sanitize>:-O1>)

# In dependency order: a folder uses only those before it.
foreach(folder base numeric stats kernel link transport switch hca sharp presets topology fabric gpu
               nccl cost)
  add_subdirectory(${folder})
endforeach()

# All of them, with the public headers.
add_library(inflight_models INTERFACE)
inflight_export(models)
target_link_libraries(inflight_models INTERFACE inflight::nccl inflight::presets)
target_include_directories(inflight_models INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
