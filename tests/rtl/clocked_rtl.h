#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "testbenches/cosim/contracts/ports.h"
#include "testbenches/cosim/rtl_block.h"
#include "testbenches/cosim/rtl_catalogue.h"

namespace inflight::testing {

/// One of our RTL modules, clocked at full rate with no model beside it.
template <class Block>
class ClockedRtl {
 public:
  using Request = typename Block::Request;
  using Result = typename Block::Result;

  /// Takes the build that runs use, or the small one that coverage is measured on.
  ClockedRtl(const std::string& module, const typename Block::Config& config, bool small = false)
      : entry_(find(module, small)),
        contract_(entry_.contract()),
        group_(entry_.build->open()),
        block_(contract_, group_->add(kSeed),
               inflight::pack(contract_.statics, contract_.shape, config)) {}

  const Contract& contract() const { return contract_; }
  const Shape& shape() const { return contract_.shape; }

  /// Runs `count` requests: `request(index)` points at one's words, and `take(index, words)` is
  /// given its result.
  template <class Source, class Sink>
  void stream(std::size_t count, Source request, Sink take) {
    const std::int64_t deadline = cycle_ + static_cast<std::int64_t>(count) + kMaxLatency;
    Words result;
    for (std::size_t sent = 0, taken = 0; taken < count;) {
      if (cycle_ > deadline) throw std::runtime_error("the RTL does not give a result a cycle");
      if (block_.clock(cycle_++, sent < count ? request(sent) : nullptr)) ++sent;
      if (!block_.has_result()) continue;
      block_.read_result(result);
      take(taken++, result);
    }
  }

  std::vector<Result> run(const std::vector<Request>& requests) {
    std::vector<Result> results;
    Words words;
    stream(
        requests.size(),
        [&](std::size_t index) {
          words = inflight::pack(contract_.request, contract_.shape, requests[index]);
          return &words;
        },
        [&](std::size_t, const Words& result) {
          results.push_back(inflight::unpack<Result>(contract_.shape, result));
        });
    return results;
  }

  Result step(const Request& request) { return run({request}).front(); }

  /// What the RTL says as it stops at this request, or nothing if it does not.
  std::string complaint_about(const Request& request) {
    try {
      run({request});
    } catch (const RtlStop& stop) {
      return stop.what();
    }
    return "";
  }

 private:
  /// Registers start at random.
  static constexpr int kSeed = 1;
  static constexpr int kMaxLatency = 100;

  static CatalogueEntry find(const std::string& module, bool small) {
    for (const CatalogueEntry& entry : RtlCatalogue().under_test()) {
      if (entry.build->module == module && entry.build->has_coverage == small) return entry;
    }
    throw std::runtime_error("no such build of " + module);
  }

  CatalogueEntry entry_;
  Contract contract_;
  std::unique_ptr<RtlGroup> group_;
  RtlBlock block_;
  std::int64_t cycle_ = 0;
};

}  // namespace inflight::testing
