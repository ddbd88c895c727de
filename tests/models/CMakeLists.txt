inflight_test(models
  SOURCES base_test.cpp kernel_test.cpp link_test.cpp own_devices_test.cpp switch_test.cpp
          units_test.cpp wire_codec_test.cpp
  LIBRARIES inflight::systemc_test_main inflight::models)
add_subdirectory(topology)
add_subdirectory(hca)
