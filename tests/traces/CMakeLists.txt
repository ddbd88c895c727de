file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
inflight_test(traces SOURCES ${sources} LIBRARIES inflight::traces Boost::iostreams GTest::gtest_main)
# Each format's file has its own load() and refusal().
set_target_properties(traces_tests PROPERTIES UNITY_BUILD OFF)
