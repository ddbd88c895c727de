# Run at build time, with the JOB that inflight_rtl() wrote. Verilates one module, and makes one C++
# file of the outcome and of a table of its ports.
include(${JOB})

list(TRANSFORM PARAMETERS PREPEND -G OUTPUT_VARIABLE options)
set(has_coverage false)
set(has_waves false)
if(COVERAGE)
  set(has_coverage true)
  list(APPEND options --coverage-line --coverage-toggle)
endif()
if(NOT NO_WAVES)
  set(has_waves true)
  list(APPEND options --trace-fst --trace-max-width 65536)
endif()
file(REMOVE_RECURSE ${FOLDER})
execute_process(
  COMMAND ${VERILATOR} --cc -O3 --assert --coverage-user --x-initial unique --timescale 1ps/1ps
          --Mdir ${FOLDER} --prefix ${PREFIX} --top-module ${TOP} ${options} ${ARGS} ${SOURCES}
  RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "Verilator refused ${TOP}; its reasons are above")
endif()

# Included files count too.
file(READ ${FOLDER}/${PREFIX}__ver.d rule)
string(REGEX REPLACE "^[^:]*:" "" rule "${rule}")
string(REGEX MATCHALL "[^ \n]+\\.s?vh( |\n)" headers "${rule}")
list(TRANSFORM headers STRIP)
list(TRANSFORM headers PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
# CMake drops a rule without a prerequisite, and Ninja then runs this at every build.
string(REPLACE " " "\\ " job "${JOB}")
list(PREPEND headers "${job}")
list(JOIN headers " " headers)
string(REPLACE " " "\\ " target ${FOLDER}.cpp)
file(WRITE ${FOLDER}.d "${target}: ${headers}\n")

file(GLOB parts ${FOLDER}/*.cpp)
list(TRANSFORM parts REPLACE ".+" "#include \"\\0\"")
list(JOIN parts "\n" text)

set(pins "")
file(READ ${FOLDER}/${PREFIX}.h header)
string(REGEX MATCHALL "VL_(IN|OUT)[0-9W]*\\(&[A-Za-z0-9_]+,[0-9]+,[0-9]+" ports "${header}")
foreach(port ${ports})
  string(REGEX MATCH "VL_(IN|OUT).*&(.*),(.*),(.*)" port ${port})
  string(APPEND pins "    INFLIGHT_${CMAKE_MATCH_1}(${CMAKE_MATCH_2}, "
         "${CMAKE_MATCH_3} - ${CMAKE_MATCH_4} + 1),\n")
endforeach()

# A coverage report quotes the lines that were missed.
set(quoted "")
if(COVERAGE)
  foreach(source ${SOURCES})
    file(READ ${source} code)
    get_filename_component(name ${source} NAME)
    string(APPEND quoted "{\"${name}\", R\"inflight_source(${code})inflight_source\"},\n")
  endforeach()
endif()

list(JOIN PARAMETERS " " parameters)
file(WRITE ${FOLDER}.cpp "${text}
#include \"testbenches/cosim/verilated/verilated_build.h\"

static std::vector<inflight::RtlPin> pins_of(${PREFIX}& module) {
  return {\n${pins}  };
}

inflight::RtlBuild describe_${PREFIX}() {
  return {\"${BLOCK}\", \"${TOP}\", \"${parameters}\", \"${SCOREBOARD}\", ${has_coverage}, {${quoted}},
          inflight::open_group<${PREFIX}, pins_of, ${has_waves}>};
}
")
