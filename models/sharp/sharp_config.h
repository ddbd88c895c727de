#pragma once

#include <string>

#include "models/numeric/reduce.h"

namespace inflight {

class Settings;

/// The fields are explained in declare().
struct SharpConfig {
  SharpConfig();
  void declare(Settings& settings);

  /// What sums of `type` are kept in, and what goes up from one switch to the next.
  DataType accumulator_type(DataType type, ReduceOp op) const;
  DataType partial_type(DataType type, ReduceOp op) const;
  /// Why such a reduction is not offloaded; empty if it is.
  std::string refusal(DataType type, ReduceOp op) const;

  struct Alus {
    std::string placement;
    std::int64_t count;
    Bytes width;
    Frequency clock;
    std::int64_t depth;
    std::string cycles;
  };

  struct Memory {
    std::int64_t banks;
    Bytes word;
    std::int64_t ports;
    std::int64_t fanout;
  };

  struct LowLatency {
    Bytes threshold;
    Bytes payload;
    std::int64_t operations;
    std::int64_t group_operations;
  };

  struct Host {
    Time call_time;
    Time operation_time;
  };

  std::string version;
  std::string offloads;
  double job_quota;
  std::int64_t radix;
  Alus alu;
  Bytes buffer;
  std::int64_t slots;
  Memory memory;
  LowLatency low_latency;
  Host host;
  Bytes header;
  std::string accumulator;
  std::string partial_sums;
  std::string order;
  NumericRules rules;
};

}  // namespace inflight
