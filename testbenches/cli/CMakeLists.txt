file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
inflight_library(cli
  SOURCES ${sources}
  PUBLIC inflight::simulator
  PRIVATE inflight::bench Boost::json $<BUILD_INTERFACE:CLI11::CLI11>)
set_source_files_properties(parsers.cpp PROPERTIES
                            COMPILE_DEFINITIONS INFLIGHT_VERSION="${PROJECT_VERSION}")

add_executable(inflight main.cpp)
target_link_libraries(inflight PRIVATE inflight::cli)
inflight_warnings(inflight)
