# Writes the FuseSoC core from the file list, so that the two cannot drift apart:
#   cmake -P cmake/WriteCore.cmake             rewrites rtl/inflight.core
#   cmake -DCHECK=ON -P cmake/WriteCore.cmake  fails if that would change it
set(rtl ${CMAKE_CURRENT_LIST_DIR}/../rtl)
file(STRINGS ${rtl}/inflight.f sources)
list(TRANSFORM sources PREPEND "      - ")
list(JOIN sources "\n" sources)

set(core "CAPI=2:
# Written by cmake/WriteCore.cmake.
name: inflight:rtl:blocks:0.1.0
description: Switch, SHARP and HCA blocks that have twins in the inflight model

filesets:
  rtl:
    file_type: systemVerilogSource
    files:
${sources}
  golden:
    file_type: systemVerilogSource
    files:
      - dpi/ifl_golden_pkg.sv

targets:
  default:
    filesets: [rtl, \"golden ? (golden)\"]
")
foreach(top credit_sender credit_receiver vl_arbiter allocator voq alu aggregator icrc responder
        admission switch reducer)
  string(APPEND core "  lint_${top}:
    filesets: [rtl]
    toplevel: ifl_${top}
    flow: lint
    flow_options: {tool: verilator, verilator_options: [-Wall]}
")
endforeach()

if(NOT CHECK)
  file(WRITE ${rtl}/inflight.core "${core}")
  return()
endif()
file(READ ${rtl}/inflight.core committed)
if(NOT committed STREQUAL core)
  message(FATAL_ERROR "rtl/inflight.core is out of date; run cmake -P cmake/WriteCore.cmake")
endif()
