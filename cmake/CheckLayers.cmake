# Run by every build: fails if a source under ROOT includes what its folder may not use.
cmake_minimum_required(VERSION 3.21)

# A folder may use those that it names here, and whatever they may. It can name only folders that
# stand above it, so there is no cycle. What ends in ".h" is one header, and "<" starts a library.
macro(layer folder)
  set(usable_by_${folder} ${folder}/)
  foreach(used ${ARGN})
    if(used MATCHES "^<|\\.h$")
      list(APPEND usable_by_${folder} ${used})
    elseif(DEFINED usable_by_${used})
      list(APPEND usable_by_${folder} ${usable_by_${used}})
    else()
      message(FATAL_ERROR "${folder} names ${used}, which does not stand above it")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES usable_by_${folder})
endmacro()

layer(models/base)
layer(models/numeric models/base)
layer(models/presets models/base)
layer(models/stats models/base)
layer(models/topology models/base models/link/wire_format.h)
layer(models/kernel models/base <systemc <tlm)
layer(models/link models/kernel models/stats)
layer(models/transport models/link)
layer(models/switch models/transport)
layer(models/hca models/transport)
layer(models/sharp models/switch models/hca models/numeric)
layer(models/fabric models/sharp models/topology)
layer(models/gpu models/fabric)
layer(models/nccl models/gpu)
layer(models/cost models/fabric)
layer(traces models/base)
layer(testbenches/system models/base)
# The checker of models/numeric shares none of its arithmetic.
layer(testbenches/run/numbers models/base models/numeric/reduction_order.h
      models/numeric/vector_loop.h)
layer(testbenches/cosim/verilated <verilated)
layer(testbenches/cosim/contracts models/sharp)
layer(testbenches/golden testbenches/cosim/contracts)
layer(testbenches/cosim models/fabric testbenches/system)
layer(testbenches/verify testbenches/cosim)
layer(testbenches/cosim/bench testbenches/verify)
layer(testbenches/run models/nccl models/presets models/cost traces testbenches/cosim)

# What follows a run reads its Result, and never a live Fabric.
set(results models/stats models/presets traces models/cost/chip_area.h
    models/fabric/fabric_statistics.h models/link/drop_log.h testbenches/run/result.h
    testbenches/run/scenario.h)
layer(testbenches/analysis/verdict ${results} testbenches/run/job_setup.h
      testbenches/run/replayer.h testbenches/run/replay_result.h)
layer(testbenches/analysis/explore testbenches/system)
layer(testbenches/analysis/study ${results} testbenches/analysis/explore
      testbenches/analysis/verdict/verdict.h)
layer(testbenches/output testbenches/analysis/verdict testbenches/analysis/study
      testbenches/cosim/bench/regression.h testbenches/cosim/coverage_file.h
      testbenches/cosim/devices/device_contract.h)
# These two are observers, which watch the fabric while it runs.
layer(testbenches/output/sampling models/kernel models/fabric/fabric_statistics.h
      testbenches/run/skipped_work.h)
layer(testbenches/output/recorders testbenches/output testbenches/run)
layer(testbenches/cli testbenches/output testbenches/run/run.h testbenches/cosim/rtl_options.h
      testbenches/cosim/bench/vector_replay.h testbenches/cosim/contracts/contract.h
      testbenches/cosim/bench/coverage_merge.h
      testbenches/run/usable_memory.h models/fabric/fabric_plan.h models/nccl/algorithm.h
      <systemc <CLI)

file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/models/* ${ROOT}/traces/* ${ROOT}/testbenches/*)
list(FILTER sources INCLUDE REGEX "\\.(h|cpp)$")
foreach(source ${sources})
  # The innermost folder that has a layer counts.
  get_filename_component(folder ${source} DIRECTORY)
  while(NOT DEFINED usable_by_${folder} AND folder MATCHES "^traces/|/.+/")
    get_filename_component(folder ${folder} DIRECTORY)
  endwhile()
  if(NOT DEFINED usable_by_${folder})
    message(SEND_ERROR "${folder} has no layer. Give it one in cmake/CheckLayers.cmake.")
    continue()
  endif()
  list(JOIN usable_by_${folder} "|" usable)
  file(STRINGS ${ROOT}/${source} includes
       REGEX "^#include ([\"<](\\.\\.|models|traces|testbenches|tests)/|<(systemc|tlm|verilated|CLI))")
  list(FILTER includes EXCLUDE REGEX "^#include \"?(${usable})")
  foreach(include ${includes})
    message(SEND_ERROR "${source} has ${include}, which ${folder} may not use. "
            "cmake/CheckLayers.cmake has the directions.")
  endforeach()
endforeach()
