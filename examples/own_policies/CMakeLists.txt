# inflight's whole command line, with policies of your own. It can live anywhere:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/inflight/is/installed && cmake --build build
#   build/my_inflight traffic incast --preset roce --set hca.congestion_control=aimd
cmake_minimum_required(VERSION 3.21)
project(own_policies LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(inflight 0.1 REQUIRED COMPONENTS cli)

add_executable(my_inflight main.cpp)
target_link_libraries(my_inflight PRIVATE inflight::cli)
