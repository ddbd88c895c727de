# Builds RTL for inflight. A project of your own includes this file, and needs only Verilator, the
# compression libraries of its waves and a C++17 compiler. docs/own-rtl.md describes inflight_rtl().
include_guard(GLOBAL)

find_package(verilator 5.006 REQUIRED HINTS $ENV{VERILATOR_ROOT})
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

get_filename_component(INFLIGHT_ROOT ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
set(INFLIGHT_ROOT ${INFLIGHT_ROOT} CACHE INTERNAL "")
set(INFLIGHT_VERILATED_OPTIONS "" CACHE STRING "Compiler options for the C++ that Verilator writes")

# Verilator's run-time library, compiled once and not for every module.
add_library(inflight_verilated STATIC)
foreach(own runtime wave_file checked_fst)
  target_sources(inflight_verilated PRIVATE ${INFLIGHT_ROOT}/testbenches/cosim/verilated/${own}.cpp)
endforeach()
foreach(part "" _threads _cov _dpi)
  target_sources(inflight_verilated PRIVATE ${VERILATOR_ROOT}/include/verilated${part}.cpp)
endforeach()
target_include_directories(inflight_verilated PUBLIC $<BUILD_INTERFACE:${INFLIGHT_ROOT}>)
target_include_directories(inflight_verilated SYSTEM PUBLIC
  $<BUILD_INTERFACE:${VERILATOR_ROOT}/include> $<BUILD_INTERFACE:${VERILATOR_ROOT}/include/vltstd>)
target_compile_features(inflight_verilated PUBLIC cxx_std_17)
target_compile_definitions(inflight_verilated PUBLIC VL_TIME_CONTEXT VM_COVERAGE=1
  PRIVATE VL_USER_STOP VL_USER_FATAL VL_USER_FINISH VL_PRINTF=inflight::rtl_printf)
target_compile_options(inflight_verilated PRIVATE -O1 ${INFLIGHT_VERILATED_OPTIONS} -include
                       ${INFLIGHT_ROOT}/testbenches/cosim/verilated/runtime.h)
target_link_libraries(inflight_verilated PUBLIC Threads::Threads ZLIB::ZLIB
                      $<$<CXX_COMPILER_ID:Clang>:atomic>)
# Later Verilators write waves with fstcpp, which brings no LZ4 of its own.
if(EXISTS ${VERILATOR_ROOT}/include/fstcpp)
  find_path(INFLIGHT_LZ4_INCLUDE lz4.h REQUIRED)
  find_library(INFLIGHT_LZ4_LIBRARY lz4 REQUIRED)
  target_include_directories(inflight_verilated SYSTEM PRIVATE ${INFLIGHT_LZ4_INCLUDE})
  target_link_libraries(inflight_verilated PRIVATE ${INFLIGHT_LZ4_LIBRARY})
endif()
set_target_properties(inflight_verilated PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden)

# The parameters of our modules that inflight must know, with the values that it is built with.
function(inflight_default_parameters block result)
  set(credit.sender "")
  set(credit.receiver "")
  set(vl_arbiter Entries=64)
  set(allocator Ports=64 Iterations=4)
  set(voq Queues=1024 Cells=8192)
  set(alu Bytes=64 Stages=8 Fp64=0)
  set(aggregator Children=64 Slots=8192)
  set(icrc Bytes=128)
  set(responder QueuePairs=1024)
  set(admission Queues=2048)
  set(switch Ports=8 Bytes=64 Lanes=4 LaneBlocks=2048 OutputBlocks=256 Lids=16384)
  set(reducer Ports=8 Alus=8 Bytes=64 Stages=8 Fp64=0 Banks=16 Slots=2048)
  if(NOT DEFINED ${block})
    message(FATAL_ERROR "inflight_rtl: BLOCK is '${block}', but must be credit.sender, "
            "credit.receiver, vl_arbiter, allocator, voq, alu, aggregator, icrc, responder, "
            "admission, switch or reducer")
  endif()
  set(${result} ${${block}} PARENT_SCOPE)
endfunction()

# Our sources in the order of rtl/inflight.f.
function(inflight_rtl_sources result)
  set(folder ${INFLIGHT_ROOT}/rtl)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/inflight.f)
  file(STRINGS ${folder}/inflight.f sources)
  list(TRANSFORM sources PREPEND ${folder}/)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(inflight_rtl_library library type)
  set(list_file ${CMAKE_CURRENT_BINARY_DIR}/${library}.rtl/library.cpp)
  set(BUILDS "X($<JOIN:$<TARGET_PROPERTY:${library},INFLIGHT_BUILDS>,) X(>)")
  file(READ ${INFLIGHT_ROOT}/testbenches/cosim/verilated/library.cpp.in text)
  string(CONFIGURE "${text}" text @ONLY)
  file(GENERATE OUTPUT ${list_file} CONTENT "${text}")
  add_library(${library} ${type} ${list_file})
  target_link_libraries(${library} PRIVATE inflight_verilated)
  target_compile_options(${library} PRIVATE -w ${INFLIGHT_VERILATED_OPTIONS})
  set_target_properties(${library} PROPERTIES CXX_VISIBILITY_PRESET hidden
                        EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
  if(type STREQUAL MODULE)
    set_target_properties(${library} PROPERTIES PREFIX "")
  endif()
endfunction()

# Checks the RATE, OPERATIONS, TYPES and TOLERANCE of the inflight_rtl() that calls it, and gives
# them as the program reads them after the scoreboard: ",rate=1+16,types=fp32+bf16".
function(inflight_rtl_declarations result)
  set(floats fp64 fp32 bf16 fp16 fp8_e4m3 fp8_e5m2)
  set(all_TYPES ${floats} int8 uint8 int16 uint16 int32 uint32 int64 uint64)
  set(all_OPERATIONS sum min max band bor bxor land lor lxor)
  set(text "")
  foreach(key RATE OPERATIONS TYPES TOLERANCE)
    if(key IN_LIST ARG_KEYWORDS_MISSING_VALUES)
      message(FATAL_ERROR "inflight_rtl: ${key} has no value; give it one, or leave it out")
    elseif(NOT DEFINED ARG_${key})
      continue()
    elseif(ARG_BLOCK MATCHES "^(switch|reducer)$" OR NOT (key STREQUAL "RATE" OR ARG_BLOCK STREQUAL "alu"))
      message(FATAL_ERROR "inflight_rtl: BLOCK ${ARG_BLOCK} has no ${key}; leave it out")
    endif()
    foreach(value ${ARG_${key}})
      if(DEFINED all_${key} AND NOT value IN_LIST all_${key})
        list(JOIN all_${key} ", " choices)
        message(FATAL_ERROR "inflight_rtl: ${key} has '${value}'; choose among ${choices}")
      endif()
    endforeach()
    string(TOLOWER ${key} name)
    list(JOIN ARG_${key} "+" values)
    string(APPEND text ",${name}=${values}")
  endforeach()

  set(number "[1-9][0-9]?[0-9]?[0-9]?")
  if(DEFINED ARG_RATE)
    if(NOT ARG_RATE MATCHES "^(${number});(${number})$" OR CMAKE_MATCH_1 GREATER CMAKE_MATCH_2)
      message(FATAL_ERROR "inflight_rtl: RATE is so many requests in so many cycles, each from 1 "
              "to 9999 and at most one a cycle; write it like RATE 1 16")
    endif()
  endif()
  if(DEFINED ARG_TOLERANCE AND NOT ARG_TOLERANCE MATCHES "^${number}$")
    message(FATAL_ERROR "inflight_rtl: TOLERANCE is '${ARG_TOLERANCE}', but must be from 1 to 9999 "
            "ULP; leave it out for an ALU that rounds to nearest even")
  endif()
  if("fp64" IN_LIST ARG_TYPES AND NOT ";${ARG_PARAMETERS}" MATCHES ";Fp64=[1-9]")
    message(FATAL_ERROR "inflight_rtl: TYPES has fp64; add Fp64=1 to the PARAMETERS")
  endif()
  if(ARG_TYPES AND ARG_OPERATIONS AND NOT ARG_TYPES MATCHES "int" AND ARG_OPERATIONS MATCHES "and|or")
    message(FATAL_ERROR "inflight_rtl: bitwise and logical OPERATIONS need an integer among the "
            "TYPES; add one, or leave them out")
  endif()
  if(DEFINED ARG_TOLERANCE AND ARG_TYPES AND NOT ARG_TYPES MATCHES "f")
    message(FATAL_ERROR "inflight_rtl: only floats round, and TYPES has none; leave TOLERANCE out")
  endif()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# inflight_rtl(LIBRARY BLOCK name [TOP module] [SOURCES ...] [PARAMETERS Name=number ...]
#              [SCOREBOARD exact|window|legal] [LATENCY least most] [RATE requests cycles]
#              [OPERATIONS ...] [TYPES ...] [TOLERANCE ulps] [COVERAGE] [NO_WAVES] [ARGS ...])
# adds a module to LIBRARY.so, for --rtl-library. Without TOP it is our own.
function(inflight_rtl library)
  cmake_parse_arguments(ARG "COVERAGE;NO_WAVES" "BLOCK;TOP;SCOREBOARD;TOLERANCE"
                        "SOURCES;PARAMETERS;LATENCY;RATE;OPERATIONS;TYPES;ARGS" ${ARGN})
  if(ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "inflight_rtl: unknown arguments: ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  inflight_default_parameters("${ARG_BLOCK}" defaults)
  if(NOT ARG_TOP)
    string(REPLACE "." "_" ARG_TOP ifl_${ARG_BLOCK})
    foreach(default ${defaults})
      string(REGEX REPLACE "=.*" "=" name ${default})
      if(NOT ";${ARG_PARAMETERS}" MATCHES ";${name}")
        list(APPEND ARG_PARAMETERS ${default})
      endif()
    endforeach()
    list(PREPEND ARG_ARGS --unroll-count 8 --unroll-stmts 200)
    if(ARG_BLOCK MATCHES "^(switch|reducer)$")
      list(PREPEND ARG_ARGS ${INFLIGHT_ROOT}/rtl/devices.vlt --expand-limit 4)
    endif()
  endif()
  if(NOT ARG_SOURCES)
    inflight_rtl_sources(ARG_SOURCES)
  else()
    # Releases from 5.006 to 5.052 have had wrong results from this optimiser, and a user would take
    # one for a fault of the design. Our own sources are tested with it.
    list(PREPEND ARG_ARGS -fno-dfg)
  endif()
  list(TRANSFORM ARG_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")

  if(ARG_BLOCK MATCHES "^(switch|reducer)$" AND (ARG_SCOREBOARD OR ARG_LATENCY))
    message(FATAL_ERROR "inflight_rtl: BLOCK ${ARG_BLOCK} has no SCOREBOARD or LATENCY; leave them out")
  endif()
  if(NOT ARG_SCOREBOARD)
    set(ARG_SCOREBOARD exact)
  endif()
  if(ARG_LATENCY)
    list(JOIN ARG_LATENCY ".." window)
    string(APPEND ARG_SCOREBOARD :${window})
  endif()
  if(NOT ARG_SCOREBOARD MATCHES "^(exact|legal|(window|legal):[0-9]+\\.\\.[0-9]+)$")
    message(FATAL_ERROR "inflight_rtl: SCOREBOARD is exact, window or legal. window needs "
            "LATENCY least most, legal may have it, and exact may not")
  endif()
  inflight_rtl_declarations(declarations)
  string(APPEND ARG_SCOREBOARD "${declarations}")

  if(NOT TARGET ${library})
    inflight_rtl_library(${library} MODULE)
  endif()
  get_property(builds TARGET ${library} PROPERTY INFLIGHT_BUILDS)
  list(LENGTH builds count)
  string(MAKE_C_IDENTIFIER V${ARG_TOP}_${count} prefix)
  set_property(TARGET ${library} APPEND PROPERTY INFLIGHT_BUILDS ${prefix})

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${library}.rtl)
  file(CONFIGURE OUTPUT ${folder}/${prefix}.cmake @ONLY CONTENT "\
set(VERILATOR [==[@VERILATOR_BIN@]==])
set(ENV{VERILATOR_ROOT} [==[@VERILATOR_ROOT@]==])
set(FOLDER [==[@folder@/@prefix@]==])
set(PREFIX @prefix@)
set(BLOCK @ARG_BLOCK@)
set(TOP @ARG_TOP@)
set(SOURCES [==[@ARG_SOURCES@]==])
set(PARAMETERS [==[@ARG_PARAMETERS@]==])
set(SCOREBOARD @ARG_SCOREBOARD@)
set(COVERAGE @ARG_COVERAGE@)
set(NO_WAVES @ARG_NO_WAVES@)
set(ARGS [==[@ARG_ARGS@]==])
")
  set(script ${INFLIGHT_ROOT}/cmake/VerilateModule.cmake)
  add_custom_command(OUTPUT ${folder}/${prefix}.cpp
    COMMAND ${CMAKE_COMMAND} -DJOB=${folder}/${prefix}.cmake -P ${script}
    DEPENDS ${ARG_SOURCES} ${folder}/${prefix}.cmake ${script}
    DEPFILE ${folder}/${prefix}.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Verilating ${ARG_TOP} for ${library}" VERBATIM)
  target_sources(${library} PRIVATE ${folder}/${prefix}.cpp)
  if(ARG_COVERAGE)
    set_source_files_properties(${folder}/${prefix}.cpp PROPERTIES COMPILE_OPTIONS -Og)
  endif()
endfunction()
