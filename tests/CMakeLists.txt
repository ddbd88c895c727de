find_package(Boost 1.81 REQUIRED COMPONENTS iostreams)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(benchmark REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)
include(GoogleTest)

add_subdirectory(support)

# inflight_test(NAME SOURCES ... LIBRARIES ...) builds NAME_tests. SystemC elaborates once in a
# process, so CTest runs each case in its own. Suites named Long* get the label "long".
function(inflight_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_tests ${ARG_SOURCES})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name}_tests PRIVATE inflight::test_support ${ARG_LIBRARIES})
  inflight_warnings(${name}_tests)
  # Optimising test bodies only slows the build, and EXPECT_NEAR takes integer times as doubles.
  target_compile_options(${name}_tests PRIVATE -O0 -Wno-conversion)
  set(properties TIMEOUT 300)
  if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
    set_target_properties(${name}_tests PROPERTIES CROSSCOMPILING_EMULATOR
                          ${PROJECT_SOURCE_DIR}/tests/support/cut_short.sh)
    set(properties TIMEOUT 3600 SKIP_RETURN_CODE 124)
  endif()
  gtest_discover_tests(${name}_tests TEST_FILTER "-Long*" DISCOVERY_TIMEOUT 60
                       PROPERTIES ${properties})
  gtest_discover_tests(${name}_tests TEST_FILTER "Long*" DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 3600 LABELS long)
endfunction()

set(folders models statistics numbers traces testbenches ethernet diagnosis area rtl cosim explore report fuzz
            trust)
# These test other tools, or other builds, or repeat at length what the rest have run.
if(NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
  list(APPEND folders formal mutation benchmarks validation outside)
endif()
foreach(folder ${folders})
  add_subdirectory(${folder})
endforeach()
