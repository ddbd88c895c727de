# Gives a target of ours the project's warnings.
function(inflight_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                         -Wno-sign-conversion $<$<BOOL:${INFLIGHT_WERROR}>:-Werror>)
endfunction()

# Names the target inflight_NAME as inflight::NAME, here and in the installed INFLIGHT_EXPORT.
function(inflight_export name)
  add_library(inflight::${name} ALIAS inflight_${name})
  if(INFLIGHT_INSTALL AND INFLIGHT_EXPORT)
    set_target_properties(inflight_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS inflight_${name} EXPORT ${INFLIGHT_EXPORT})
  endif()
endfunction()

# These files spend most of their time in the same headers, so a dozen are compiled as one. The
# second target is never built: it only gives the linter each file's flags.
function(inflight_compile_in_batches target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  get_target_property(sources ${target} SOURCES)
  add_library(${target}_for_lint OBJECT EXCLUDE_FROM_ALL ${sources})
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES)
    set_property(TARGET ${target}_for_lint PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
  endforeach()
endfunction()

# inflight_library(NAME [OBJECT] [SOURCES ...] [FOLDERS ...] [PUBLIC ...] [PRIVATE ...]) declares the
# target inflight::NAME. Without SOURCES it has every .cpp file of this folder and of FOLDERS.
# Headers are included by their path from the project's root.
function(inflight_library name)
  cmake_parse_arguments(ARG "OBJECT" "" "SOURCES;FOLDERS;PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_SOURCES)
    list(TRANSFORM ARG_FOLDERS APPEND /*.cpp)
    file(GLOB ARG_SOURCES CONFIGURE_DEPENDS *.cpp ${ARG_FOLDERS})
  endif()
  if(ARG_OBJECT)
    add_library(inflight_${name} OBJECT ${ARG_SOURCES})
  else()
    add_library(inflight_${name} STATIC ${ARG_SOURCES})
  endif()
  inflight_export(${name})
  target_compile_features(inflight_${name} PUBLIC cxx_std_17)
  target_include_directories(inflight_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/inflight/internal>)
  target_link_libraries(inflight_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  inflight_warnings(inflight_${name})
  if(INFLIGHT_UNITY)
    inflight_compile_in_batches(inflight_${name})
  endif()
endfunction()

# inflight_embed(OUTPUT REGISTRY GLOB) writes a line REGISTRY.add(NAME, TEXT) for each file, so that
# the program needs no data folder.
function(inflight_embed output registry pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(path ${files})
    get_filename_component(name ${path} NAME_WE)
    file(READ ${path} text)
    string(APPEND entries "${registry}.add(\"${name}\", R\"embedded(${text})embedded\");\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@entries@" @ONLY)
endfunction()
