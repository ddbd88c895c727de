inflight_library(test_support
  SOURCES files.cpp program.cpp
  PUBLIC inflight::base GTest::gtest GTest::gmock rapidcheck Boost::json
  PRIVATE inflight::system)
target_compile_definitions(inflight_test_support PRIVATE
  INFLIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" INFLIGHT_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

inflight_library(systemc_test_main OBJECT
  SOURCES systemc_main.cpp
  PUBLIC GTest::gtest inflight::systemc)
