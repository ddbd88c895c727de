#pragma once

#include <memory>
#include <optional>

#include "models/link/buffer_policy.h"
#include "models/link/lane_tables.h"
#include "models/link/link_config.h"

namespace inflight {

struct PortConfig {
  LinkConfig link;
  std::shared_ptr<const LaneTables> tables;  ///< Read from `link`. A device's ports share them.
  int number = 1;                            ///< As printed on the chassis.
  Bytes lane_buffer = 0;                     ///< The input buffer that each lane has to itself.
  Bytes shared_buffer = 0;                   ///< The pool that all lanes borrow from.
  double shared_alpha = 1;
  BufferPolicy* buffer_policy = nullptr;  ///< If set, it limits the loans in place of alpha.
  Time transmit_latency = 0;              ///< From winning the wire to the first byte leaving.
  /// How long flow control may block a Transit packet before it is discarded. 0 is for ever.
  Time head_lifetime = 0;
  /// If set, the whole lane is discarded then, and for this long afterwards, as by a PFC watchdog.
  std::optional<Time> watchdog_restore = {};
};

}  // namespace inflight
