add_executable(inflight_benchmark arithmetic_benchmark.cpp packet_path_benchmark.cpp)
target_link_libraries(inflight_benchmark PRIVATE inflight::test_support inflight::numeric
                      benchmark::benchmark_main)
inflight_warnings(inflight_benchmark)
add_dependencies(inflight_benchmark inflight)

add_executable(inflight_rtl_benchmark rtl_benchmark.cpp)
target_link_libraries(inflight_rtl_benchmark PRIVATE inflight::test_support inflight::bench
                      benchmark::benchmark)
inflight_warnings(inflight_rtl_benchmark)
add_dependencies(inflight_rtl_benchmark inflight)

add_executable(inflight_trace_benchmark trace_benchmark.cpp)
target_link_libraries(inflight_trace_benchmark PRIVATE inflight::test_support inflight::traces
                      benchmark::benchmark)
inflight_warnings(inflight_trace_benchmark)
