#pragma once

#include "testbenches/cosim/devices/clocked_reducer.h"
#include "testbenches/cosim/devices/device_site.h"

namespace inflight {

/// The parameters that fall short at that place, with values that would do. Throws InputError where
/// none would.
Parameters reducer_shortfall(const CatalogueEntry& entry, const Reducer::Place& place);

/// RTL as a switch's reduction datapath, clocked from the calendar.
class RtlReducer final : public Reducer {
 public:
  /// `rtl` must outlive it.
  RtlReducer(RtlDeviceSite& rtl, const Place& place);

  bool drives() const override { return rtl_.tally().mode == RtlMode::Drive; }
  void add(Part part) override;

 private:
  void require_support(const Sum& sum) const;
  void plan();
  void on_edge();

  RtlDeviceSite& rtl_;
  Scheduler& scheduler_;
  Time period_;
  std::int64_t most_slots_;  ///< That the trees can have open.
  std::optional<ClockedReducer> reducer_;
  MemberEvent<RtlReducer, &RtlReducer::on_edge> edge_{*this};
};

}  // namespace inflight
