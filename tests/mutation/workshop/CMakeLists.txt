# Builds each block at a small size from the copy of the RTL in which the mutation run plants its
# faults. Compiling takes most of that run's time, so nothing is optimised.
cmake_minimum_required(VERSION 3.21)
project(inflight_mutants LANGUAGES CXX)
include(../../../cmake/InflightRtl.cmake)

file(STRINGS ${CMAKE_BINARY_DIR}/rtl/inflight.f sources)
list(TRANSFORM sources PREPEND ${CMAKE_BINARY_DIR}/rtl/)

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(headers OBJECT ${CMAKE_BINARY_DIR}/empty.cpp)
target_link_libraries(headers PRIVATE inflight_verilated)
target_precompile_headers(headers PRIVATE ${INFLIGHT_ROOT}/testbenches/cosim/verilated/verilated_build.h)
set_target_properties(headers PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

function(small_build name)
  cmake_parse_arguments(ARG "" "BLOCK" "" ${ARGN})
  if(NOT ARG_BLOCK)
    set(ARG_BLOCK ${name})
  endif()
  inflight_rtl(${name} BLOCK ${ARG_BLOCK} SOURCES ${sources} PARAMETERS ${ARG_UNPARSED_ARGUMENTS}
               NO_WAVES)
  target_precompile_headers(${name} REUSE_FROM headers)
  set_target_properties(${name} PROPERTIES DEFINE_SYMBOL "")
endfunction()

small_build(credit.sender)
small_build(credit.receiver)
small_build(vl_arbiter Entries=4)
small_build(allocator Ports=5)
small_build(voq Queues=4 Cells=16)
small_build(alu Bytes=16 Fp64=1)
small_build(aggregator Children=3 Slots=8)
small_build(icrc Bytes=64)
# Part of ifl_stages exists only with more stages than the work needs.
inflight_rtl(icrc BLOCK icrc SOURCES ${sources} PARAMETERS Bytes=64 Stages=6
             SCOREBOARD window LATENCY 6 6 NO_WAVES)
small_build(responder QueuePairs=4)
small_build(admission Queues=4)
small_build(switch Ports=3 Lanes=4 LaneBlocks=512 Lids=64)
small_build(reducer Ports=3 Alus=2 Bytes=16 Banks=4 Slots=16)
# In a pipe of two stages, the stage before is also the stage after, which hides faults.
small_build(pipe BLOCK credit.sender Stages=5 SCOREBOARD window LATENCY 5 5)
