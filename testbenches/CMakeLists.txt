foreach(folder system cosim/contracts cosim golden cosim/bench run/numbers run analysis/verdict
               analysis/explore analysis/study output cli)
  add_subdirectory(${folder})
endforeach()

# All that a program needs to call run() and read its result, with the public headers.
add_library(inflight_simulator INTERFACE)
inflight_export(simulator)
target_link_libraries(inflight_simulator INTERFACE inflight::quiet_main inflight::output
                      inflight::models)
