#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

// What an RTL library gives the program. A change here needs a new name for the function at the
// end.

namespace inflight {

/// A port of a Verilated module. `value` holds it least significant byte first.
struct RtlPin {
  const char* name;
  int bits;
  bool is_input;
  void* value;
  std::size_t bytes;
};

class RtlInstance {
 public:
  virtual std::vector<RtlPin> pins() = 0;
  /// Settles the outputs. Returns false if the RTL stopped the simulation, as an assertion does.
  virtual bool eval(std::uint64_t picoseconds) = 0;
  /// Why it last did.
  virtual std::string complaint() const = 0;
  /// From now on, every eval() at a later time is dumped as FST. Returns false if the file cannot
  /// be written, or the build has no waves.
  virtual bool open_waves(const std::string& path) = 0;
  /// Throws std::system_error if the file is not whole.
  virtual void close_waves() = 0;

 protected:
  ~RtlInstance() = default;
};

/// Owns instances of one build, whose coverage adds up.
class RtlGroup {
 public:
  virtual ~RtlGroup() = default;
  /// Its registers start at zero, or with a `seed` other than 0 at random.
  virtual RtlInstance& add(int seed) = 0;
  /// In Verilator's format. The file must be writable.
  virtual void write_coverage(const std::string& path) = 0;
};

/// One module, Verilated with one set of parameters.
struct RtlBuild {
  std::string module;  ///< The place that it takes: "alu", "credit.sender".
  std::string top;
  std::string parameters;
  std::string scoreboard;
  bool has_coverage;  ///< Of lines and toggles. Every build counts its cover points.
  std::map<std::string, std::string> sources;  ///< With coverage, each file's text by its name.
  std::unique_ptr<RtlGroup> (*open)();
};

}  // namespace inflight

extern "C" const std::vector<inflight::RtlBuild>* inflight_rtl_builds_1();
