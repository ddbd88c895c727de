inflight_library(kernel
  SOURCES calendar.cpp scheduler.cpp
  PUBLIC inflight::base inflight::systemc)
