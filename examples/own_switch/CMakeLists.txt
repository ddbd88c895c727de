# inflight's whole command line, with a SystemC switch of your own as leaf0. It can live anywhere:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/inflight/is/installed && cmake --build build
#   build/own_switch collective alltoall -b 4M --set fabric.nodes_per_leaf=4
cmake_minimum_required(VERSION 3.21)
project(own_switch LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(inflight 0.1 REQUIRED COMPONENTS cli)

add_executable(own_switch main.cpp)
target_link_libraries(own_switch PRIVATE inflight::cli)
