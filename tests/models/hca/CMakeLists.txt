inflight_test(hca
  SOURCES host_path_test.cpp load_test.cpp recovery_test.cpp verbs_test.cpp
  LIBRARIES inflight::systemc_test_main inflight::run)
add_dependencies(hca_tests inflight)
