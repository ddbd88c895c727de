inflight_library(contracts
  SOURCES contract.cpp ports.cpp referee.cpp shape.cpp wires.cpp
  PUBLIC inflight::sharp)
