#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/base/random.h"
#include "testbenches/cosim/contracts/ports.h"

namespace inflight {

/// What a block is given between two resets.
struct Episode {
  Words statics;
  std::vector<Words> requests;
};

/// Packs a block's episodes for one build's ports.
template <class Block>
class Script {
 public:
  explicit Script(const Shape& shape)
      : shape_(shape),
        statics_(layout_of<typename Block::Config>(shape)),
        requests_(layout_of<typename Block::Request>(shape)) {}

  /// Resets the block. The config's clock does not matter.
  void begin(const typename Block::Config& config) {
    episodes_.push_back({pack(statics_, shape_, config), {}});
  }

  void add(const typename Block::Request& request) {
    episodes_.back().requests.push_back(pack(requests_, shape_, request));
  }

  std::vector<Episode> finish() { return std::move(episodes_); }

 private:
  Shape shape_;
  Layout statics_;
  Layout requests_;
  std::vector<Episode> episodes_;
};

/// A directed or constrained-random sequence of legal requests, which fits any shape. The bench
/// runs it under every kind of handshake, and may cut an episode short with a reset.
struct Stimulus {
  template <class Block>
  Stimulus(std::string its_name, void (*write)(Script<Block>&, const Shape&, RandomStream&))
      : name(std::move(its_name)), make([write](const Shape& shape, RandomStream& random) {
          Script<Block> script(shape);
          write(script, shape, random);
          return script.finish();
        }) {}

  std::string name;
  std::function<std::vector<Episode>(const Shape&, RandomStream&)> make;
};

/// One of `values`, at random.
template <class Values>
auto pick(const Values& values, RandomStream& random) {
  return values[random.below(static_cast<std::uint32_t>(std::size(values)))];
}

/// By the module's name.
std::vector<Stimulus> stimuli_of(const std::string& module);

// Each is in testbenches/cosim/bench/stimuli.
std::vector<Stimulus> credit_sender_stimuli();
std::vector<Stimulus> credit_receiver_stimuli();
std::vector<Stimulus> vl_arbiter_stimuli();
std::vector<Stimulus> allocator_stimuli();
std::vector<Stimulus> voq_stimuli();
std::vector<Stimulus> alu_stimuli();
std::vector<Stimulus> aggregator_stimuli();
std::vector<Stimulus> icrc_stimuli();
std::vector<Stimulus> responder_stimuli();
std::vector<Stimulus> admission_stimuli();

}  // namespace inflight
