# Synthesizes every row of gate_table.csv and writes its counts back:
#   YOSYS=~/yosys/bin/yosys cmake -P models/cost/synthesize.cmake
# -DROWS=REGEX takes only the rows that match. -DTOLERANCE=PERCENT writes nothing, and fails if a
# count differs from the table's by more. -DTABLE and -DWORK_DIR name another table and folder.
cmake_minimum_required(VERSION 3.21)

get_filename_component(root ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
set(RTL_DIR ${root}/rtl)
if(NOT DEFINED TABLE)
  set(TABLE ${CMAKE_CURRENT_LIST_DIR}/gate_table.csv)
endif()
if(NOT DEFINED WORK_DIR)
  set(WORK_DIR ${root}/build)
endif()
# A folder of our own, since it is emptied.
get_filename_component(WORK_DIR ${WORK_DIR}/area-synthesis ABSOLUTE)
include(${root}/tests/formal/yosys.cmake)

function(read_count result file pattern)
  file(READ ${WORK_DIR}/${file} text)
  if(NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "${WORK_DIR}/${file} has no '${pattern}'; use Yosys 0.69")
  endif()
  set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

# Sets `counts` to the transistors of the gates, the flip-flops, and the bits of RAM. An enable
# becomes a multiplexer. Constant tables, and arrays of up to 16 words, become logic.
function(synthesize TOP PARAMETERS)
  make_read_command()
  run_yosys("${read_design}
synth -top ${TOP} -noshare -run :fine
memory_map t:$mem_v2 r:SIZE<=16 r:WR_PORTS=0 %u %i
opt -fast -full
techmap
opt -fast
dffunmap
abc -g cmos -script +strash;dc2;map,-a
opt_clean
tee -o logic.txt stat -tech cmos t:$_* t:$_*DFF* %d
tee -o flip-flops.txt select -count t:$_*DFF*
memory_unpack
tee -o memory.txt stat
")
  # A '+' after the number would mean that some cell was not priced.
  read_count(transistors logic.txt "number of transistors: +([0-9]+)\n")
  read_count(flip_flops flip-flops.txt "([0-9]+) objects")
  set(memory_bits 0)
  file(READ ${WORK_DIR}/memory.txt text)
  if(text MATCHES "([0-9]+) memory bits")
    set(memory_bits ${CMAKE_MATCH_1})
  endif()
  set(counts ${transistors} ${flip_flops} ${memory_bits} PARENT_SCOPE)
endfunction()

function(require_close row recorded counts)
  foreach(old new IN ZIP_LISTS recorded counts)
    math(EXPR over "100 * ${new} - (100 + ${TOLERANCE}) * ${old}")
    math(EXPR under "(100 - ${TOLERANCE}) * ${old} - 100 * ${new}")
    if(over GREATER 0 OR under GREATER 0)
      message(FATAL_ERROR "The table is stale: Yosys counts ${new}, not ${old}, in ${row}\n"
                          "Regenerate it: cmake -P models/cost/synthesize.cmake")
    endif()
  endforeach()
endfunction()

execute_process(COMMAND ${yosys} -V OUTPUT_VARIABLE version)
string(REGEX MATCH "Yosys [0-9.]+" version "${version}")
set(table "# inflight gate table, version 1\n# Counted by synthesize.cmake with ${version}\n")
set(taken 0)
file(STRINGS ${TABLE} rows REGEX "^[a-z]")
foreach(row IN LISTS rows)
  if(row MATCHES "${ROWS}" AND row MATCHES "^([a-z_]+),([^,]+),(fit|check),(.*)$")
    set(name "${CMAKE_MATCH_1},${CMAKE_MATCH_2},${CMAKE_MATCH_3}")
    string(REPLACE "," ";" recorded "${CMAKE_MATCH_4}")
    synthesize(ifl_${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
    if(DEFINED TOLERANCE)
      require_close("${row}" "${recorded}" "${counts}")
    endif()
    string(REPLACE ";" "," row "${name};${counts}")
    message("${row}")
    math(EXPR taken "${taken} + 1")
  endif()
  string(APPEND table "${row}\n")
endforeach()
if(taken EQUAL 0)
  message(FATAL_ERROR "No row of ${TABLE} matches '${ROWS}'")
endif()
if(NOT DEFINED TOLERANCE)
  file(WRITE ${TABLE}.new "${table}")
  file(RENAME ${TABLE}.new ${TABLE})
endif()
