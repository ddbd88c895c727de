inflight_library(link
  SOURCES admission_block.cpp cell_buffer.cpp credit_ledger.cpp credit_return.cpp drop_log.cpp
          icrc_block.cpp lane_arbiter.cpp lane_tables.cpp link_config.cpp link_port.cpp
          link_port_faults.cpp link_port_look_ahead.cpp link_port_pause.cpp link_port_report.cpp link_port_twin.cpp packet.cpp
          packet_encoder.cpp protocol.cpp protocol_checker.cpp roce_encoder.cpp
  PUBLIC inflight::kernel
  PRIVATE Boost::headers)
