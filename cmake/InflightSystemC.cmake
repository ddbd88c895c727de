# Finds SystemC, for inflight's own build and for a project that uses an installed inflight.
include_guard(GLOBAL)

function(inflight_systemc_in home result)
  find_path(headers systemc.h PATHS ${home}/include NO_DEFAULT_PATH NO_CACHE)
  file(GLOB folders ${home}/lib* ${home}/lib/${CMAKE_LIBRARY_ARCHITECTURE})
  find_library(library systemc PATHS ${folders} NO_DEFAULT_PATH NO_CACHE)
  if(NOT headers OR NOT library)
    message(FATAL_ERROR "SYSTEMC_HOME is ${home}, which has no include/systemc.h or no "
            "lib*/libsystemc. Name the folder that SystemC was installed in, or unset it.")
  endif()
  find_package(Threads REQUIRED)
  target_include_directories(inflight::systemc INTERFACE ${headers})
  set(${result} ${library} Threads::Threads PARENT_SCOPE)
endfunction()

# Defines inflight::systemc, from the first of: a target SystemC::systemc that is already there,
# SYSTEMC_HOME, SystemC's CMake package, and pkg-config.
function(inflight_find_systemc)
  if(TARGET inflight::systemc)
    return()
  endif()
  add_library(inflight::systemc INTERFACE IMPORTED GLOBAL)
  # The variables of find_path and find_library must start out unset, whatever the caller has.
  set(headers NOTFOUND)
  set(library NOTFOUND)
  if(NOT SYSTEMC_HOME)
    set(SYSTEMC_HOME "$ENV{SYSTEMC_HOME}")
  endif()
  if(NOT TARGET SystemC::systemc AND SYSTEMC_HOME)
    find_package(SystemCLanguage CONFIG QUIET PATHS ${SYSTEMC_HOME} NO_DEFAULT_PATH)
  elseif(NOT TARGET SystemC::systemc)
    find_package(SystemCLanguage CONFIG QUIET)
  endif()

  if(TARGET SystemC::systemc)
    set(origin "the CMake target SystemC::systemc")
    set(libraries SystemC::systemc)
  elseif(SYSTEMC_HOME)
    set(origin "SYSTEMC_HOME, ${SYSTEMC_HOME}")
    inflight_systemc_in(${SYSTEMC_HOME} libraries)
  else()
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(SystemC QUIET IMPORTED_TARGET GLOBAL systemc)
    endif()
    if(NOT TARGET PkgConfig::SystemC)
      message(FATAL_ERROR "SystemC was not found. Install version 2.3.4 or later (Debian has "
              "libsystemc-dev), and name its folder in SYSTEMC_HOME or CMAKE_PREFIX_PATH.")
    endif()
    set(origin "pkg-config")
    set(libraries PkgConfig::SystemC)
  endif()
  target_link_libraries(inflight::systemc INTERFACE ${libraries})
  set_property(TARGET inflight::systemc PROPERTY INFLIGHT_ORIGIN "${origin}")
endfunction()

function(inflight_links_systemc standard result)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/inflight_systemc)
  file(WRITE ${folder}/probe.cpp "#include <sysc/kernel/sc_ver.h>
#if SC_VERSION_MAJOR * 10000 + SC_VERSION_MINOR * 100 + SC_VERSION_PATCH < 20304
#error inflight needs SystemC 2.3.4 or later
#endif
extern \"C\" int sc_main(int, char**) { return 0; }
")
  try_compile(inflight_links ${folder} ${folder}/probe.cpp LINK_LIBRARIES inflight::systemc
              CXX_STANDARD ${standard} CXX_STANDARD_REQUIRED ON OUTPUT_VARIABLE output)
  set(${result} ${inflight_links} PARENT_SCOPE)
  set(${result}_output "${output}" PARENT_SCOPE)
  unset(inflight_links CACHE)
endfunction()

# libsystemc links only with code of its own C++ standard, and the linker's message does not say so.
# Sets INFLIGHT_CXX_STANDARD to the first of the standards given that links, or explains why none
# does. "default" is what the compiler gives a target that uses inflight.
function(inflight_match_systemc)
  set(wanted ${ARGN})
  if(wanted STREQUAL default)
    set(wanted ${CMAKE_CXX_STANDARD_DEFAULT})
  endif()
  # The models ask for C++17, which raises anything older.
  list(TRANSFORM wanted REPLACE "^(98|11|14)$" 17)
  list(GET wanted 0 first)
  set(INFLIGHT_CXX_STANDARD ${first} PARENT_SCOPE)
  if(TARGET SystemC::systemc)
    get_target_property(is_built SystemC::systemc IMPORTED)
    if(NOT is_built)
      return()
    endif()
  endif()

  set(standards ${wanted} 17 20 23 14 11 98)
  list(REMOVE_DUPLICATES standards)
  get_target_property(origin inflight::systemc INFLIGHT_ORIGIN)
  foreach(standard ${standards})
    inflight_links_systemc(${standard} links)
    if(standard EQUAL first)
      set(first_output "${links_output}")
    endif()
    if(NOT links)
      continue()
    elseif(standard IN_LIST wanted)
      message(STATUS "SystemC is from ${origin}, and links as C++${standard}")
      set(INFLIGHT_CXX_STANDARD ${standard} PARENT_SCOPE)
      return()
    endif()
    set(remedy "Build SystemC again with -DCMAKE_CXX_STANDARD=${first}")
    if(standard MATCHES "^(17|20|23)$")
      string(APPEND remedy ", or configure this project with -DCMAKE_CXX_STANDARD=${standard}")
    endif()
    message(FATAL_ERROR "SystemC (from ${origin}) was built as C++${standard}, and this project "
            "is C++${first}. SystemC links only with code of its own standard. ${remedy}.")
  endforeach()
  message(FATAL_ERROR "SystemC (from ${origin}) links with no C++ standard. Name another in "
          "SYSTEMC_HOME, built with this compiler. As C++${first}, it gave:\n${first_output}")
endfunction()
