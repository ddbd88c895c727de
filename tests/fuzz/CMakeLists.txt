inflight_library(parsers
  SOURCES parsers.cpp
  PUBLIC inflight::test_support
  PRIVATE inflight::explore inflight::html inflight::run inflight::bench)
inflight_test(fuzz SOURCES findings_test.cpp LIBRARIES inflight::systemc_test_main inflight::parsers)

# Always compiled, so that it is linted.
inflight_library(fuzz_entry OBJECT SOURCES fuzzer.cpp mutator.cpp PUBLIC inflight::parsers)

option(INFLIGHT_FUZZ "Build inflight_fuzz, which needs clang: see the preset 'fuzz'" OFF)
if(INFLIGHT_FUZZ)
  foreach(has_parsers base topology traces numbers replay cosim verify explore html)
    target_compile_options(inflight_${has_parsers} PRIVATE -O1 -fsanitize=fuzzer-no-link)
  endforeach()
  # The linker keeps the first copy of each template, and these come first.
  foreach(linked_first fuzz_entry parsers test_support)
    target_compile_options(inflight_${linked_first} PRIVATE -O1)
  endforeach()
  add_executable(inflight_fuzz)
  target_link_libraries(inflight_fuzz PRIVATE inflight::fuzz_entry)
  target_link_options(inflight_fuzz PRIVATE -fsanitize=fuzzer)
endif()
