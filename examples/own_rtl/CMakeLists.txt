# A project of your own, which puts its allocator in the place of inflight's. It can live anywhere:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/inflight/is/installed && cmake --build build
#   inflight verify --rtl-library build/wavefront.so
# Without an installed inflight, name its sources with -DINFLIGHT_SOURCE=FOLDER.
cmake_minimum_required(VERSION 3.21)
project(wavefront LANGUAGES CXX)

set(INFLIGHT_SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/../.. CACHE PATH "inflight's source folder")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(EXISTS ${INFLIGHT_SOURCE}/cmake/InflightRtl.cmake)
  include(${INFLIGHT_SOURCE}/cmake/InflightRtl.cmake)
else()
  find_package(inflight 0.1 REQUIRED COMPONENTS rtl)
endif()

inflight_rtl(wavefront
  BLOCK allocator
  TOP wavefront_adapter
  SOURCES wavefront_allocator.sv wavefront_adapter.sv
  PARAMETERS Ports=8 Iterations=1
  SCOREBOARD legal
  LATENCY 4 4)
