# Small builds of every block, twice: faulty.so has a fault in each, and slow.so 40 more cycles.
# tests/cosim/fabrics.h has the settings that fit them.
function(spoil block parameters delay file right wrong)
  set(original ${INFLIGHT_ROOT}/rtl/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "${right}" "${wrong}" faulty "${text}")
  if(faulty STREQUAL text)
    message(FATAL_ERROR "${original} no longer holds '${right}'")
  endif()
  set(planted ${CMAKE_CURRENT_BINARY_DIR}/${file})
  file(CONFIGURE OUTPUT ${planted} CONTENT "@faulty@" @ONLY)
  inflight_rtl_sources(sources)
  list(TRANSFORM sources REPLACE "^.*/${file}$" ${planted})
  inflight_rtl(faulty BLOCK ${block} SOURCES ${sources} PARAMETERS ${parameters} ${ARGN})
  inflight_rtl(slow BLOCK ${block} PARAMETERS ${parameters} ${delay} NO_WAVES)
  set(faulty_${block}_sources ${sources} PARENT_SCOPE)
endfunction()

spoil(credit.sender "" Stages=43 link/ifl_credit_sender.sv "(fccl - fctbs) & mask" "fccl - fctbs")
spoil(credit.receiver "" Stages=43 link/ifl_credit_receiver.sv
      "used_q[lane] - value" "used_q[lane] - (value & ~28'd1)" NO_WAVES)
spoil(vl_arbiter Entries=4 Stages=42 link/ifl_vl_arbiter.sv "16'haaaa" "16'haaa2" NO_WAVES)
spoil(allocator "Ports=8;Iterations=1" ExtraStages=40 switch/ifl_allocator_round.sv
      "rest != '0 ? rest" "1'b0 ? rest" NO_WAVES)
spoil(voq "Queues=32;Cells=256" Stages=42 switch/ifl_voq.sv "= passes || (takes_last" "= (takes_last" NO_WAVES)
spoil(alu Bytes=8 Stages=48 sharp/ifl_alu_float.sv "(sum.sticky | sum.significand[0])" "1'b1")
spoil(aggregator "Children=8;Slots=16" Stages=42 sharp/ifl_aggregator.sv "slots_i - kept_q" "slots_i" NO_WAVES)
spoil(icrc "" Stages=44 link/ifl_icrc.sv "beat_t'(8'hf0)" "beat_t'(8'h70)" NO_WAVES)
spoil(responder QueuePairs=64 Stages=42 hca/ifl_responder.sv "psn_t'(ends_message)" "1'b1" NO_WAVES)
spoil(admission Queues=64 Stages=42 switch/ifl_admission.sv "used + count_t'(bias) + held" "used + count_t'(cells)" NO_WAVES)
target_compile_options(faulty PRIVATE -O0)
target_compile_options(slow PRIVATE -O0)

# throttled.so has blocks that take one beat in `period` cycles.
function(throttle block parameters period)
  file(READ ${INFLIGHT_ROOT}/rtl/common/ifl_stages.sv text)
  string(REPLACE "assign in_ready_o = moves[0];" "logic [4:0] rest_q;
    assign in_ready_o = moves[0] && rest_q == '0;
    always_ff @(posedge clk_i or negedge rst_ni)
      if (!rst_ni) rest_q <= '0;
      else rest_q <= load_o[0] ? 5'd${period} - 1'b1 : rest_q - 5'(rest_q != '0);" text "${text}")
  string(REPLACE "2:0], in_valid_i}" "2:0], in_valid_i && in_ready_o}" text "${text}")
  string(REPLACE "valid_q == '0;" "valid_q == '0 && rest_q == '0;" text "${text}")
  set(changed ${CMAKE_CURRENT_BINARY_DIR}/throttled_${block}/ifl_stages.sv)
  file(CONFIGURE OUTPUT ${changed} CONTENT "@text@" @ONLY)
  inflight_rtl_sources(sources)
  list(TRANSFORM sources REPLACE "^.*/ifl_stages.sv$" ${changed})
  inflight_rtl(throttled BLOCK ${block} SOURCES ${sources} PARAMETERS ${parameters} NO_WAVES)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${INFLIGHT_ROOT}/rtl/common/ifl_stages.sv)
throttle(icrc "" 16)
throttle(alu Bytes=8 4)
target_compile_options(throttled PRIVATE -O0)

# A user's RTL. declared.so says what it does otherwise than the model, and covered.so counts lines.
set(sender BLOCK credit.sender TOP slow_sender SOURCES rtl/slow_sender.sv NO_WAVES
           SCOREBOARD window LATENCY 1 1 RATE 1 2)
inflight_rtl(declared ${sender} PARAMETERS Period=3)
inflight_rtl(declared BLOCK alu SOURCES ${faulty_alu_sources} PARAMETERS Bytes=8 NO_WAVES
             OPERATIONS sum max TYPES bf16 fp32 TOLERANCE 1)
inflight_rtl(declared BLOCK vl_arbiter TOP priority_arbiter SOURCES rtl/priority_arbiter.sv
             PARAMETERS Entries=4 SCOREBOARD legal NO_WAVES)
inflight_rtl(tree BLOCK allocator TOP tree_allocator SOURCES rtl/tree_allocator.sv
             PARAMETERS Ports=8 Iterations=1 SCOREBOARD legal NO_WAVES)
target_compile_options(tree PRIVATE -O0)
inflight_rtl(covered ${sender} COVERAGE)
target_compile_options(declared PRIVATE -O0)
target_compile_options(covered PRIVATE -O0)

# A reducer whose ALU rounds ties away from zero.
inflight_rtl(faulty_reducer BLOCK reducer SOURCES ${faulty_alu_sources}
             PARAMETERS Ports=3 Alus=1 Bytes=8 Banks=2 Slots=16)
target_compile_options(faulty_reducer PRIVATE -O0)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/dpi dpi)

inflight_test(cosim
  SOURCES fabric_test.cpp golden_test.cpp lockstep_test.cpp mismatch_test.cpp legality_test.cpp
          verify_test.cpp coverage_test.cpp declared_test.cpp drive_test.cpp reducer_test.cpp
          switch_test.cpp
  LIBRARIES inflight::systemc_test_main inflight::bench inflight::golden inflight::run)
add_dependencies(cosim_tests inflight faulty slow throttled declared covered tree faulty_reducer
                 credit_bench)
# Where a folder is one object, the golden models bring SystemC with them, and it wants an sc_main.
if(CMAKE_UNITY_BUILD)
  target_link_options(credit_bench PRIVATE LINKER:--defsym=sc_main=main)
endif()

add_test(NAME OwnRtl.TheExampleBuildsOutsideTheTreeAndPasses
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/own_rtl.sh ${PROJECT_SOURCE_DIR} $<TARGET_FILE:inflight>)
add_test(NAME OwnRtl.TheExampleSwitchCarriesRoceAndItsFaultsAreSeen
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/own_switch.sh ${PROJECT_SOURCE_DIR} $<TARGET_FILE:inflight>)
add_test(NAME LongRtlSwitch.SixtyFourPortsOf128BytesPassAShortRun
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/large_switch.sh ${PROJECT_SOURCE_DIR} $<TARGET_FILE:inflight>
          ${CMAKE_CURRENT_BINARY_DIR}/large_switch)
set_tests_properties(LongRtlSwitch.SixtyFourPortsOf128BytesPassAShortRun PROPERTIES LABELS long
                     TIMEOUT 3600)
foreach(example cocotb uvm)
  add_test(NAME Simulators.${example}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/simulators.sh ${example} ${PROJECT_SOURCE_DIR}
            $<TARGET_FILE:inflight_golden> ${CMAKE_CURRENT_BINARY_DIR}/${example})
  set_tests_properties(Simulators.${example} PROPERTIES LABELS simulators SKIP_RETURN_CODE 77
                       TIMEOUT 1800)
endforeach()
add_test(NAME FuseSoc.TheCoreFollowsTheFileList
  COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P ${PROJECT_SOURCE_DIR}/cmake/WriteCore.cmake)
