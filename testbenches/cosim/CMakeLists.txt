inflight_library(cosim
  SOURCES cosimulation.cpp coverage.cpp demand.cpp lockstep.cpp rtl_block.cpp rtl_catalogue.cpp
          rtl_site.cpp scoreboard.cpp selections.cpp vectors.cpp
  PUBLIC inflight::contracts
  PRIVATE inflight::topology inflight::system inflight::rtl ${CMAKE_DL_LIBS})
