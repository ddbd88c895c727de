# inflight as another team meets it: installed, packaged or fetched. "ctest --preset outside".

# Never built: this only gives the linter the examples' flags.
add_library(examples_for_lint OBJECT EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/examples/own_policies/main.cpp
  ${PROJECT_SOURCE_DIR}/examples/own_switch/main.cpp
  ${PROJECT_SOURCE_DIR}/examples/own_run/main.cpp
  ${PROJECT_SOURCE_DIR}/examples/own_sc_main/main.cpp)
target_link_libraries(examples_for_lint PRIVATE inflight::cli)
inflight_warnings(examples_for_lint)

if(NOT INFLIGHT_INSTALL)
  return()
endif()
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/a prefix")
set(python ${Python3_EXECUTABLE} -B)

add_test(NAME Outside.Installs COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME Outside.Uninstalls COMMAND ${CMAKE_COMMAND} -E rm -rf ${prefix})
foreach(case Installed Package FindingSystemC Fetched Layers Quickstart)
  add_test(NAME Outside.${case} COMMAND ${python} -m unittest outside_test.${case})
endforeach()
foreach(page README docs/guide-architect docs/guide-verification docs/guide-replay docs/embedding
        docs/results docs/skipping docs/rtl-switch)
  get_filename_component(name ${page} NAME)
  add_test(NAME Manual.${name} COMMAND ${python} run_page.py ${prefix} ${page}.md)
endforeach()

get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} TIMEOUT 1200
  LABELS outside ENVIRONMENT "INFLIGHT_PREFIX=${prefix};INFLIGHT_BUILD=${PROJECT_BINARY_DIR}")
list(FILTER tests EXCLUDE REGEX "nstalls$")
set_tests_properties(${tests} PROPERTIES FIXTURES_REQUIRED installed)
set_tests_properties(Outside.Installs PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Outside.Uninstalls PROPERTIES FIXTURES_CLEANUP installed)
