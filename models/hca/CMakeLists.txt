inflight_library(hca
  SOURCES blocking_adapter.cpp dma_engine.cpp hca.cpp hca_config.cpp hca_core.cpp memory.cpp
          memory_module.cpp receive_buffer.cpp receive_engine.cpp receive_twins.cpp responder.cpp
          send_engine.cpp send_engine_pacing.cpp verbs.cpp
  PUBLIC inflight::transport Boost::headers)
