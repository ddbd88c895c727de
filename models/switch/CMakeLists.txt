inflight_library(switch FOLDERS input_queued shared_buffer PUBLIC inflight::transport)
