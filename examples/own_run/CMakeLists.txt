# A workload built in C++, run as a function. It can live anywhere:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/inflight/is/installed && cmake --build build
#   build/own_run result.json
cmake_minimum_required(VERSION 3.21)
project(own_run LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(inflight 0.1 REQUIRED COMPONENTS simulator)

add_executable(own_run main.cpp)
target_link_libraries(own_run PRIVATE inflight::simulator)
