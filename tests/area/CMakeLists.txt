inflight_test(area SOURCES area_test.cpp LIBRARIES inflight::systemc_test_main inflight::run)
add_dependencies(area_tests inflight)

# Yosys counts some cheap rows of the gate table again: ctest --preset formal.
function(gate_table_test name table rows)
  add_test(NAME GateTable.${name} COMMAND ${CMAKE_COMMAND} -DTABLE=${table} "-DROWS=${rows}"
           -DTOLERANCE=3 -DWORK_DIR=${CMAKE_CURRENT_BINARY_DIR}/${name}
           -P ${PROJECT_SOURCE_DIR}/models/cost/synthesize.cmake)
  set_tests_properties(GateTable.${name} PROPERTIES LABELS formal TIMEOUT 1200)
endfunction()

gate_table_test(AgreesWithYosys ${PROJECT_SOURCE_DIR}/models/cost/gate_table.csv
  "Queues=32 |Queues=32,|LaneBits=1 CounterBits=12|Entries=4,|Children=2 |Ports=8 |Bytes=8 Stages=5")

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/stale.csv "voq,Queues=32 Cells=256,fit,100,148,10752\n")
gate_table_test(ReportsAStaleRow ${CMAKE_CURRENT_BINARY_DIR}/stale.csv voq)
set_tests_properties(GateTable.ReportsAStaleRow PROPERTIES PASS_REGULAR_EXPRESSION "table is stale")
