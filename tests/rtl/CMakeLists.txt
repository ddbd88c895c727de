# Each block's RTL against something other than its model.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
file(GLOB long_sources *_long_test.cpp)
inflight_test(rtl SOURCES ${sources}
  LIBRARIES inflight::systemc_test_main inflight::cosim inflight::numbers PkgConfig::MPFR)
set_source_files_properties(${long_sources} PROPERTIES COMPILE_OPTIONS -O2)
# Each file has its own Rtl and Request.
set_target_properties(rtl_tests PROPERTIES UNITY_BUILD OFF)
