#pragma once

#include <cstdint>

namespace inflight {

class Settings;

/// What turns bits and gates into square millimetres. The fields are explained in declare().
struct AreaConfig {
  AreaConfig();
  void declare(Settings& settings);

  struct Sram {
    double cell_um2;
    double efficiency;
    double check_bits;
    double two_port;
    double column_um2;
  };

  struct Logic {
    double gate_um2;
    double flip_flop;
    double utilization;
  };

  Sram sram;
  Logic logic;
  std::int64_t descriptor_bits;
};

}  // namespace inflight
