# A SystemVerilog bench that calls the golden models through DPI-C. It can live anywhere:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/inflight/is/installed && cmake --build build
#   inflight perftest write_bw -n 10 --rtl credit@node0 --record vectors
#   build/credit_bench +vectors=vectors/credit.sender@node0.port1.vectors
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.21)
  project(credit_bench LANGUAGES CXX)
  find_package(inflight 0.1 REQUIRED COMPONENTS golden rtl)
endif()

add_executable(credit_bench main.cpp)
verilate(credit_bench SOURCES credit_bench.sv TOP_MODULE credit_bench PREFIX Vcredit_bench
         DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/verilated
         VERILATOR_ARGS -F ${INFLIGHT_ROOT}/rtl/inflight.f -F ${INFLIGHT_ROOT}/rtl/dpi/golden.f)
target_include_directories(credit_bench SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/verilated
                           ${VERILATOR_ROOT}/include ${VERILATOR_ROOT}/include/vltstd)
target_compile_options(credit_bench PRIVATE -O0)
target_link_libraries(credit_bench PRIVATE inflight::golden Threads::Threads
                      $<$<CXX_COMPILER_ID:Clang>:atomic>)
set_target_properties(credit_bench PROPERTIES UNITY_BUILD OFF)
