inflight_library(cosim FOLDERS devices PUBLIC inflight::contracts inflight::fabric
  PRIVATE inflight::system inflight::rtl ${CMAKE_DL_LIBS})
