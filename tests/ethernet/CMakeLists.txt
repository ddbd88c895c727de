inflight_test(ethernet
  SOURCES batch_test.cpp headroom_test.cpp buffer_test.cpp congestion_test.cpp rate_control_test.cpp
          routing_test.cpp transport_test.cpp
  LIBRARIES inflight::systemc_test_main inflight::switch)
add_dependencies(ethernet_tests inflight)
