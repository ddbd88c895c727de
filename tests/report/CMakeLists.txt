inflight_test(report
  SOURCES capture_test.cpp roce_capture_test.cpp
  LIBRARIES inflight::systemc_test_main inflight::run inflight::output)
add_dependencies(report_tests inflight)

inflight_test(html
  SOURCES html_browser.cpp html_compare_test.cpp html_input_test.cpp html_run_test.cpp
          html_sweep_test.cpp released_test.cpp
  LIBRARIES GTest::gtest_main)
add_dependencies(html_tests inflight faulty)
