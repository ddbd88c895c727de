inflight_library(study PUBLIC inflight::explore inflight::run)
