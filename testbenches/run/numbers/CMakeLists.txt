# The checker of models/numeric, so it must not link it.
inflight_library(numbers PUBLIC inflight::base)
# Payload runs spend their time in these loops, which vectorise only with these options.
target_compile_options(inflight_numbers PRIVATE -fno-trapping-math -ffp-contract=off
                       $<$<CONFIG:Release>:-O3> $<$<CONFIG:Sanitize>:-O1>)
