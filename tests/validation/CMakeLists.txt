set(validate ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/validate.py $<TARGET_FILE:inflight>)

add_test(NAME Validation.QuickSubsetMeetsItsTargets COMMAND ${validate} --quick)
add_test(NAME Validation.Harness COMMAND ${Python3_EXECUTABLE} -B -m unittest harness_test
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Validation.QuickSubsetMeetsItsTargets Validation.Harness PROPERTIES TIMEOUT 300
                     ENVIRONMENT INFLIGHT=$<TARGET_FILE:inflight>)
