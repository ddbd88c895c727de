#pragma once

#include "testbenches/cosim/contracts/alu_terms.h"
#include "testbenches/cosim/demand.h"
#include "testbenches/cosim/rtl_site.h"

namespace inflight {

/// Throws InputError if no silicon runs that fast.
void require_real_clock(const std::string& module, Frequency clock);

/// Both throw InputError, which says how to go on.
[[noreturn]] void refuse_demand(const CatalogueEntry& entry, const std::string& instance,
                                const Parameters& lacking);
[[noreturn]] void refuse_block(const std::string& module, const std::string& instance,
                               const InputError& cause);

/// RTL as a block's twin. In shadow mode a model answers in its place.
template <class Block>
class RtlTwin final : public Twin<Block> {
 public:
  using Sink = typename Twin<Block>::Sink;

  RtlTwin(RtlSite& site, const typename Block::Config& config, Sink& sink)
      : site_(site), contract_(site.group().contract) {
    if (site.group().tally.mode == RtlMode::Shadow) {
      deciding_model_.emplace(config, sink);
      return;
    }
    site.hand_results_to([this, &sink](Time at, const Words& result) {
      auto answer = unpack<typename Block::Result>(contract_.shape, result);
      if constexpr (kIsAlu) answer.tolerance = site_.group().entry.compare_mode.tolerance;
      sink.on_result(at, answer);
    });
  }

  void offer(Time at, const typename Block::Request& request, const PacketLabel& about) override {
    require_parameters_for(request);
    site_.offer(at, pack(contract_.request, contract_.shape, request), about);
    if (deciding_model_) deciding_model_->offer(at, request, about);
  }

  bool drives() const override { return !deciding_model_; }

 private:
  static constexpr bool kIsAlu = std::is_same_v<Block, AluBlock>;

  void require_parameters_for(const typename Block::Request& request) {
    try {
      demand_.add(request);
      if constexpr (kIsAlu) require_declared(contract_.shape, request);
    } catch (const InputError& cause) {
      refuse_block(contract_.module, site_.instance(), cause);
    }
    if (shortfall(contract_.shape, demand_.shape(), false).empty()) return;
    refuse_demand(site_.group().entry, site_.instance(),
                  shortfall(contract_.shape, demand_.sufficient(), false));
  }

  RtlSite& site_;
  const Contract& contract_;
  Demand demand_;  ///< Of the requests. That of the config was met when the build was chosen.
  std::optional<ModelTwin<Block>> deciding_model_;
};

}  // namespace inflight
