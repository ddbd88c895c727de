inflight_test(explore
  SOURCES fairness_test.cpp holds_for_test.cpp parts_test.cpp results_test.cpp seeds_test.cpp
          size_test.cpp slurm_test.cpp sweep_test.cpp
  LIBRARIES inflight::explore inflight::presets GTest::gmock GTest::gtest_main)
add_dependencies(explore_tests inflight)
