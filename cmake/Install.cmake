# What is installed beside the targets, and the package of it all.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/inflight)
set(data_folder ${CMAKE_INSTALL_DATADIR}/inflight)

install(CODE "
  set(ROOT [[${PROJECT_SOURCE_DIR}]])
  set(WITH_PROGRAM ${INFLIGHT_PROGRAM})
  cmake_path(APPEND CMAKE_INSTALL_PREFIX [[${CMAKE_INSTALL_INCLUDEDIR}/inflight]] OUTPUT_VARIABLE DESTINATION)
  include([[${PROJECT_SOURCE_DIR}/cmake/InstallHeaders.cmake]])")
install(EXPORT inflight-models NAMESPACE inflight:: DESTINATION ${package_folder})
configure_package_config_file(cmake/inflight-config.cmake.in inflight-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS data_folder)
write_basic_package_version_file(inflight-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/inflight-config.cmake cmake/InflightSystemC.cmake
              ${PROJECT_BINARY_DIR}/inflight-config-version.cmake
        DESTINATION ${package_folder})

# The data folder is laid out as the sources are, so the manual's commands work in a copy of it.
install(FILES README.md DESTINATION ${data_folder})
install(DIRECTORY docs examples rtl DESTINATION ${data_folder}
        REGEX "/rtl/CMakeLists.txt$|/(examples|rtl)/[a-z_]+/build$" EXCLUDE)
install(DIRECTORY traces/samples DESTINATION ${data_folder}/traces)
install(DIRECTORY testbenches/cosim/verilated DESTINATION ${data_folder}/testbenches/cosim)
install(FILES cmake/InflightRtl.cmake cmake/VerilateModule.cmake DESTINATION ${data_folder}/cmake)

if(INFLIGHT_PROGRAM)
  install(TARGETS inflight)
  install(EXPORT inflight-program NAMESPACE inflight:: DESTINATION ${package_folder})
  install(FILES testbenches/golden/inflight_golden.h TYPE INCLUDE)
  install(FILES testbenches/cli/completion.bash RENAME inflight
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The inflight project")
set(CPACK_PACKAGE_DESCRIPTION "Replays GPU collectives over InfiniBand or RoCE, with RTL in the loop.
The recommended packages serve those who build against the models, or build RTL.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, cmake, make, pkg-config, verilator, libsystemc-dev, \
libboost${boost}-dev, libboost-json${boost}-dev, libfmt-dev, \
libyaml-cpp-dev, libarchive-dev, libicu-dev, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, slurm-client, wireshark")
include(CPack)
