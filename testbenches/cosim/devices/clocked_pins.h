#pragma once

#include <cstring>
#include <optional>

#include "models/base/file_drafts.h"
#include "testbenches/cosim/rtl_catalogue.h"
#include "testbenches/cosim/tally.h"

namespace inflight {

/// A switch or a reducer has done something wrong. The message is about "it".
struct RtlFault : std::runtime_error {
  explicit RtlFault(const std::string& message, const PacketLabel& its_packet = {})
      : std::runtime_error(message), packet(its_packet) {}

  PacketLabel packet;
};

/// A port of a module, as a packed array. Writing to one that is absent does nothing.
class Pin {
 public:
  Pin() = default;
  explicit Pin(void* value) : bytes_(static_cast<std::uint8_t*>(value)) {}

  bool exists() const { return bytes_ != nullptr; }
  std::uint8_t* bytes(Bytes offset) const { return bytes_ + offset; }

  bool bit(int index = 0) const { return (bytes_[index / 8] >> index % 8 & 1) != 0; }
  void set_bit(int index, bool value) const {
    if (!exists()) return;
    const unsigned others = bytes_[index / 8] & ~(1U << index % 8);
    bytes_[index / 8] = static_cast<std::uint8_t>(others | unsigned{value} << index % 8);
  }

  /// Element `index`, where each has `bits`.
  std::uint32_t field(int index, int bits) const {
    std::uint32_t value = 0;
    for (int each = 0; each < bits; ++each) value |= unsigned{bit(index * bits + each)} << each;
    return value;
  }
  void set_field(int index, int bits, std::int64_t value) const {
    for (int each = 0; each < bits; ++each) set_bit(index * bits + each, (value >> each & 1) != 0);
  }

 private:
  std::uint8_t* bytes_ = nullptr;
};

/// The pins and the clock of a switch or a reducer. A cycle is: write the inputs, settle(), read
/// the outputs, rise(). Both throw RtlFault if the RTL stops itself.
class ClockedPins {
 public:
  /// The instance and `cover` must outlive it. Throws InputError if it breaks the port contract.
  ClockedPins(const CatalogueEntry& entry, RtlInstance& instance, Time period, CoverHits& cover);

  Pin operator[](const std::string& name) const;
  /// Of a port that it has.
  int bits_of(const std::string& name) const;
  Time period() const { return period_; }
  bool is_idle() const { return idle_.bit(); }
  std::int64_t cycles_clocked() const { return cycles_clocked_; }

  /// The hits of a cover point on the stimulus.
  std::int64_t& cover_point(const std::string& name) const { return cover_[name]; }

  /// Sets all inputs to zero.
  void clear_inputs();
  /// Holds rst_ni low for a few cycles.
  void reset();
  void settle(std::int64_t cycle);
  void rise(std::int64_t cycle);

  /// Writes an FST file from when it has clocked that many cycles, if the build has waves.
  void plan_waves(std::string path, std::int64_t from);
  /// Completes that file. Throws InputError.
  void finish();

 private:
  void evaluate(Time time);

  RtlInstance& instance_;
  std::vector<RtlPin> pins_;
  Time period_;
  CoverHits& cover_;
  Pin clock_;
  Pin idle_;
  std::int64_t cycles_clocked_ = 0;
  std::string waves_;
  std::int64_t waves_from_ = -1;
  std::optional<FileDrafts> waves_draft_;
};

}  // namespace inflight
