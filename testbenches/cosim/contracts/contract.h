#pragma once

#include <memory>
#include <string>
#include <vector>

#include "testbenches/cosim/contracts/shape.h"
#include "testbenches/cosim/contracts/wires.h"

namespace inflight {

/// A block's model, seen through its ports.
class GoldenModel {
 public:
  virtual ~GoldenModel() = default;
  virtual int latency() const = 0;
  virtual Words step(const Words& request) = 0;
};

/// The data ports of a module with certain parameters, and the model that says what they must do.
struct Contract {
  /// Throws InputError for an unknown module, or if a parameter that it needs is missing.
  Contract(const std::string& its_module, const Parameters& its_parameters);

  std::unique_ptr<GoldenModel> model(const Words& static_values) const {
    return make_model(*this, static_values);
  }

  std::string module;
  Parameters parameters;
  Shape shape;
  Layout statics;
  Layout request;
  Layout result;
  std::unique_ptr<GoldenModel> (*make_model)(const Contract&, const Words&) = nullptr;
};

/// "credit.sender", "credit.receiver", "vl_arbiter" and so on.
std::vector<std::string> module_names();
/// "credit" for both of its modules.
std::string block_of(const std::string& module);
std::vector<std::string> block_names();

}  // namespace inflight
