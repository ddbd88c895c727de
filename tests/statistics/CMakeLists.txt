inflight_test(statistics
  SOURCES fabric_test.cpp tree_test.cpp
  LIBRARIES inflight::systemc_test_main inflight::verdict)
