inflight_library(cosim PUBLIC inflight::contracts
  PRIVATE inflight::topology inflight::system inflight::rtl ${CMAKE_DL_LIBS})
