#pragma once

#include <string>

#include "models/base/units.h"

namespace inflight {

class Settings;

/// The fields are explained in declare().
struct SwitchConfig {
  SwitchConfig();
  void declare(Settings& settings);

  /// Each stage's length in core clock cycles, in the order in which a packet's head passes them.
  struct Stages {
    std::int64_t receive;
    std::int64_t route;
    std::int64_t enqueue;
    std::int64_t allocate;
    std::int64_t crossbar;
    std::int64_t transmit;

    /// On Ethernet, until the buffer takes or drops the packet.
    std::int64_t to_admission() const { return receive + route + enqueue; }
    std::int64_t after_admission() const { return allocate + crossbar; }
    /// Until the output's arbiter can take it.
    std::int64_t to_output() const { return to_admission() + after_admission(); }
    std::int64_t total() const { return to_output() + transmit; }
  };

  /// The length that an output's backlog must pass for packets to be marked, and which are.
  struct Marking {
    Bytes threshold;
    std::int64_t gap;
    Bytes least_packet;
  };

  /// An Ethernet switch's shared buffer.
  struct Buffer {
    Bytes size;
    Bytes cell;
    Bytes reserve;
    Bytes headroom;
    std::string alpha;
    std::string lossy_alpha;
    double lossy_share;
    Bytes xon_offset;
    Frequency clock;
  };

  struct Ecn {
    bool marks;
    Bytes kmin;
    Bytes kmax;
    double pmax;
  };

  std::int64_t ports;
  std::int64_t split;
  Frequency clock;
  Stages stages;
  Bytes vl_buffer;
  Bytes shared_buffer;
  double shared_alpha;
  std::string buffer_policy;
  Bytes output_buffer;
  Time head_lifetime;
  std::string forwarding;
  std::int64_t packet_rate;
  Marking fecn;
  std::string queueing;
  double speedup;
  Bytes cell;
  std::string allocator;
  std::int64_t allocator_iterations;
  Buffer buffer;
  Ecn ecn;
  Time watchdog;
  Time watchdog_restore;
  Time flowlet_gap;
  Time load_grade;
  Time notification_interval;

 private:
  void declare_ethernet(Settings& settings);
};

/// From "1/8", "0.125", "4" or "inf", AdmissionBlock's code. Throws InputError.
int parse_alpha(const std::string& text);

}  // namespace inflight
