inflight_test(diagnosis SOURCES confirm_test.cpp recorders_test.cpp verdict_test.cpp LIBRARIES GTest::gtest_main)
add_dependencies(diagnosis_tests inflight)
