# The checker of models/numeric, so it must not link it.
inflight_library(numbers
  SOURCES error_report.cpp exact_sum.cpp float_format.cpp npy_file.cpp reference.cpp
          seeded_tensors.cpp user_tensors.cpp
  PUBLIC inflight::base)
# Payload runs spend their time in these loops, which vectorise only with these options.
target_compile_options(inflight_numbers PRIVATE -fno-trapping-math $<$<CONFIG:Release>:-O3>
                       $<$<CONFIG:Sanitize>:-O1>)
