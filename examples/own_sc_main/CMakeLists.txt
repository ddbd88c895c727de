# inflight's switch and HCAs in an sc_main of your own. It can live anywhere:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/inflight/is/installed && cmake --build build
# Without an installed inflight, -DINFLIGHT_GIT=URL builds the models here, and needs no Verilator.
cmake_minimum_required(VERSION 3.21)
project(own_sc_main LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(INFLIGHT_GIT "" CACHE STRING "inflight's git repository")
set(INFLIGHT_TAG HEAD CACHE STRING "The tag or commit to take from it")
if(INFLIGHT_GIT)
  include(FetchContent)
  FetchContent_Declare(inflight GIT_REPOSITORY ${INFLIGHT_GIT} GIT_TAG ${INFLIGHT_TAG})
  FetchContent_MakeAvailable(inflight)
else()
  find_package(inflight 0.1 REQUIRED)
endif()

add_executable(own_sc_main main.cpp)
target_link_libraries(own_sc_main PRIVATE inflight::models)
