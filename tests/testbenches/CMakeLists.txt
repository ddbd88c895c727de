inflight_test(testbenches
  SOURCES closed_form_test.cpp collective_test.cpp command_line_test.cpp fabric_test.cpp
          honest_figures_test.cpp
          jobs_test.cpp payload_test.cpp random_fabric_test.cpp replay_test.cpp sensitivity_test.cpp
          profiler_run_test.cpp sharp_test.cpp switch_test.cpp text_run_test.cpp trace_run_test.cpp
  LIBRARIES inflight::systemc_test_main inflight::run)
add_dependencies(testbenches_tests inflight)
target_sources(testbenches_tests PRIVATE back_to_back_test.cpp cliffs_test.cpp cluster_test.cpp memory_test.cpp
               migration_test.cpp)

add_executable(extended_inflight extended_main.cpp)
target_link_libraries(extended_inflight PRIVATE inflight::cli)
inflight_warnings(extended_inflight)
inflight_test(registries SOURCES registries_test.cpp LIBRARIES GTest::gtest_main)
add_dependencies(registries_tests extended_inflight)

inflight_test(run SOURCES run_test.cpp LIBRARIES inflight::systemc_test_main inflight::simulator)
add_dependencies(run_tests inflight)

inflight_test(sharp
  SOURCES sharp_choice_test.cpp sharp_host_test.cpp sharp_segments_test.cpp
  LIBRARIES GTest::gtest_main)
add_dependencies(sharp_tests inflight)

inflight_test(exchange
  SOURCES connection_test.cpp exchange_test.cpp message_group_test.cpp pat_test.cpp
  LIBRARIES inflight::systemc_test_main inflight::run)
add_dependencies(exchange_tests inflight)

inflight_test(gpu SOURCES gpu_costs_test.cpp nvlink_domain_test.cpp LIBRARIES GTest::gtest_main)
add_dependencies(gpu_tests inflight)
inflight_test(skipping SOURCES skipping_test.cpp LIBRARIES GTest::gtest_main)
add_dependencies(skipping_tests inflight)
