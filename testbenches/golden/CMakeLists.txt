add_library(inflight_golden SHARED golden.cpp)
inflight_export(golden)
target_include_directories(inflight_golden INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(inflight_golden PRIVATE inflight::contracts)
# It goes into other people's simulators, so it shows them only its C functions and brings no SystemC.
target_link_options(inflight_golden PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
inflight_warnings(inflight_golden)
