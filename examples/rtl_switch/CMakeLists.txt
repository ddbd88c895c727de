# A project of your own, which puts its Ethernet switch in the place of inflight's:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/inflight/is/installed && cmake --build build
#   inflight traffic incast --preset roce --set fabric.nodes=8 \
#       --rtl switch:drive --rtl-library build/tiny_switch.so
# Without an installed inflight, name its sources with -DINFLIGHT_SOURCE=FOLDER.
cmake_minimum_required(VERSION 3.21)
project(tiny_switch LANGUAGES CXX)

set(INFLIGHT_SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/../.. CACHE PATH "inflight's source folder")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(EXISTS ${INFLIGHT_SOURCE}/cmake/InflightRtl.cmake)
  include(${INFLIGHT_SOURCE}/cmake/InflightRtl.cmake)
else()
  find_package(inflight 0.1 REQUIRED COMPONENTS rtl)
endif()

inflight_rtl(tiny_switch
  BLOCK switch
  TOP tiny_switch
  SOURCES tiny_switch.sv tiny_switch_input.sv tiny_switch_output.sv
  PARAMETERS Ethernet=1 Ports=8 Bytes=128 Lids=256
  ARGS --expand-limit 4)
