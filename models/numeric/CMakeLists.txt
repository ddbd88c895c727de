inflight_library(numeric PUBLIC inflight::base)
# Payload runs spend their time in these loops, which vectorise only with these options.
target_compile_options(inflight_numeric PRIVATE -fno-trapping-math -ffp-contract=off
                       $<$<CONFIG:Release>:-O3>)
