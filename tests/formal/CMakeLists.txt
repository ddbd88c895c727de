# Synthesis and proofs with Yosys, which is looked for when a test runs: ctest --preset formal.

# formal_test(NAME SCRIPT TOP [PARAMETERS "A=1 B=2"] [METHOD m] [FAULT file right wrong])
# With a FAULT planted, the test passes only if the script fails with the message after EXPECT.
function(formal_test name script top)
  cmake_parse_arguments(PARSE_ARGV 3 ARG "" "PARAMETERS;METHOD;EXPECT" "FAULT")
  set(faulty_file "")
  if(ARG_FAULT)
    list(POP_FRONT ARG_FAULT faulty_file right wrong)
  endif()
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND}
           -DRTL_DIR=${CMAKE_CURRENT_SOURCE_DIR}/../../rtl
           -DWORK_DIR=${CMAKE_CURRENT_BINARY_DIR}/${name} -DTOP=${top}
           "-DPARAMETERS=${ARG_PARAMETERS}" -DMETHOD=${ARG_METHOD}
           -DFAULTY_FILE=${faulty_file} "-DRIGHT=${right}" "-DWRONG=${wrong}"
           -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
  set_tests_properties(${name} PROPERTIES LABELS formal TIMEOUT 1200)
  if(faulty_file)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${ARG_EXPECT}")
  endif()
endfunction()

foreach(block credit_sender credit_receiver vl_arbiter voq alu aggregator icrc responder admission
        switch)
  formal_test(Synthesis.${block} synthesize ifl_${block})
endforeach()
formal_test(Synthesis.reducer synthesize ifl_reducer PARAMETERS Bytes=8)
formal_test(Synthesis.allocator synthesize ifl_allocator PARAMETERS Ports=16)

formal_test(Synthesis.ReportsAPlantedLatch synthesize ifl_responder
  FAULT hca/ifl_responder.sv "always_comb" "always_latch if (request_valid)"
  EXPECT "selection is not empty.*latch")
# Yosys makes a loop, and not a latch cell, of an always_comb that keeps a value.
formal_test(Synthesis.ReportsAMissingDefault synthesize ifl_responder
  FAULT hca/ifl_responder.sv "reply_psn = context_q.expected" "reply = ReplyNone"
  EXPECT "found logic loop")

# A row of depth.csv makes a test.
set(depth ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/depth.py)
function(depth_test name)
  add_test(NAME Depth.${name} COMMAND ${depth} --check ${ARGN})
  set_tests_properties(Depth.${name} PROPERTIES LABELS formal TIMEOUT 1200)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS depth.csv)
file(STRINGS depth.csv rows REGEX "^ifl_")
foreach(row ${rows})
  string(REGEX MATCH "^ifl_([^,]+)" top ${row})
  depth_test(${CMAKE_MATCH_1} ${top})
endforeach()

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/planted.csv "\nifl_formal_deep,1\n")
depth_test(ReportsWhatWasPlanted --table ${CMAKE_CURRENT_BINARY_DIR}/planted.csv
           --source ${CMAKE_CURRENT_SOURCE_DIR}/ifl_formal_deep.sv)
set_tests_properties(Depth.ReportsWhatWasPlanted PROPERTIES PASS_REGULAR_EXPRESSION
                     "too deep.*1 asynchronous read.*stale")

formal_test(Proof.ReceiverStaysWithinCapacity prove ifl_formal_receiver METHOD induction)
formal_test(Proof.LinkNeverOverflows prove ifl_formal_link METHOD induction)
formal_test(Proof.GrantsFormAMatching prove ifl_formal_allocator METHOD pdr)

formal_test(Proof.FindsAReceiverThatIgnoresItsUse prove ifl_formal_receiver METHOD induction
  FAULT link/ifl_credit_receiver.sv "value > capacity_i - used_q[lane]" "value > capacity_i"
  EXPECT Disproved)
formal_test(Proof.FindsASenderThatForgetsAPacket prove ifl_formal_link METHOD induction
  FAULT link/ifl_credit_sender.sv "(fctbs_q[lane] + value)" "(fctbs_q[lane] | value)"
  EXPECT Disproved)
formal_test(Proof.FindsAnOutputGrantedTwice prove ifl_formal_allocator METHOD pdr
  FAULT switch/ifl_allocator_round.sv "& ~taken_i" "& '1"
  EXPECT Disproved)
formal_test(Proof.FindsAGrantThatWasNotRequested prove ifl_formal_allocator METHOD pdr
  FAULT switch/ifl_allocator_round.sv "requests_i[in]" "requests_i[0]"
  EXPECT Disproved)
