cmake_minimum_required(VERSION 3.21)
project(inflight VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Cycle-approximate SystemC model of an AI fabric's switch and HCA")

include(CMakeDependentOption)
option(INFLIGHT_PROGRAM "Build the program, which needs Verilator, and not only the models"
       ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(INFLIGHT_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL}
                       INFLIGHT_PROGRAM OFF)
option(INFLIGHT_INSTALL "Add the rules to install and package" ${PROJECT_IS_TOP_LEVEL})
option(INFLIGHT_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# The golden models are also a shared library, for other simulators.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# For a SystemC that is not among the system's libraries.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  add_link_options($<${is_program}:LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/hide_fibers.map>)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

set(INFLIGHT_EXPORT inflight-models)
add_subdirectory(models)
if(INFLIGHT_PROGRAM)
  set(INFLIGHT_EXPORT inflight-program)
  include(cmake/InflightRtl.cmake)
  set(INFLIGHT_UNITY ON)
  add_subdirectory(traces)
  add_subdirectory(rtl)
  add_subdirectory(testbenches)
endif()
unset(INFLIGHT_EXPORT)
unset(INFLIGHT_UNITY)

if(INFLIGHT_INSTALL)
  include(cmake/Install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(check_layers ALL VERBATIM COMMENT "Checking which folder includes which"
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
            -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
endif()
if(INFLIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
