#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "testbenches/cosim/contracts/contract.h"
#include "testbenches/golden/inflight_golden.h"

namespace inflight {
namespace {

struct Handle {
  explicit Handle(const Contract& its_contract)
      : contract(its_contract),
        statics(contract.statics.words),
        request(contract.request.words),
        result(contract.result.words) {}

  Contract contract;
  Words statics;
  Words request;
  Words result;
  std::unique_ptr<GoldenModel> model;  ///< Null until it is reset.
};

thread_local std::string last_error;

/// No exception may reach the simulator.
template <class Action>
int guarded(void* model, Action action) {
  try {
    if (model == nullptr) throw InputError("the model is null; see why ifl_golden_open failed");
    return action(*static_cast<Handle*>(model));
  } catch (const std::exception& error) {
    last_error = error.what();
    return -1;
  }
}

const Port* find_port(const Layout& layout, const std::string& name) {
  const auto found = find_if(layout.ports, [&](const Port& port) { return port.name == name; });
  return found == layout.ports.end() ? nullptr : &*found;
}

const Port& require_port(const Handle& handle, const Layout& layout, const std::string& name,
                         int bits) {
  const Port* const port = find_port(layout, name);
  if (port == nullptr) {
    throw InputError(fmt::format("{} has no data {} {}; 'inflight verify --ports' lists them",
                                 handle.contract.module,
                                 &layout == &handle.contract.result ? "output" : "input", name));
  }
  if (bits < port->bits)
    throw InputError(fmt::format("{} has {} bits, and the value only {}", name, port->bits, bits));
  return *port;
}

int set(Handle& handle, const std::string& name, const std::uint32_t* value, int bits) {
  const bool is_static = find_port(handle.contract.statics, name) != nullptr;
  const Port& port = require_port(
      handle, is_static ? handle.contract.statics : handle.contract.request, name, bits);
  std::uint32_t* const words =
      (is_static ? handle.statics : handle.request).data() + port.first_word;
  std::copy_n(value, port.words(), words);
  words[port.words() - 1] &= ~0U >> (-port.bits & 31);
  if (is_static) handle.model.reset();
  return 0;
}

}  // namespace
}  // namespace inflight

using inflight::guarded;
using inflight::Handle;

void* ifl_golden_open(const char* block, const char* parameters) {
  try {
    return new Handle({block, inflight::parse_parameters(parameters)});
  } catch (const std::exception& error) {
    inflight::last_error = error.what();
    return nullptr;
  }
}

void ifl_golden_close(void* model) { delete static_cast<Handle*>(model); }

int ifl_golden_set(void* model, const char* port, const uint32_t* value, int bits) {
  return guarded(model, [&](Handle& handle) { return inflight::set(handle, port, value, bits); });
}

int ifl_golden_get(void* model, const char* port, uint32_t* value, int bits) {
  return guarded(model, [&](Handle& handle) {
    const inflight::Port& found =
        inflight::require_port(handle, handle.contract.result, port, bits);
    std::fill_n(value, (bits + 31) / 32, 0);
    std::copy_n(handle.result.begin() + found.first_word, found.words(), value);
    return 0;
  });
}

int ifl_golden_reset(void* model) {
  return guarded(model, [](Handle& handle) {
    handle.model = handle.contract.model(handle.statics);
    return handle.model->latency();
  });
}

int ifl_golden_step(void* model) {
  return guarded(model, [](Handle& handle) {
    if (!handle.model)
      throw inflight::InputError("call ifl_golden_reset first, and after setting a static input");
    handle.result = handle.model->step(handle.request);
    return 0;
  });
}

const char* ifl_golden_error() { return inflight::last_error.c_str(); }
