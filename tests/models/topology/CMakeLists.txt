inflight_test(topology
  SOURCES aggregation_manager_test.cpp cluster_files_test.cpp cluster_hosts_test.cpp
          routing_test.cpp shapes_test.cpp
  LIBRARIES inflight::topology GTest::gtest_main)
