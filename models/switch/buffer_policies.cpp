#include "models/switch/buffer_policies.h"

namespace inflight {
namespace {

class EqualShares final : public BufferPolicy {
 public:
  Bytes limit(const BufferAccount& account) override { return account.pool_size / account.sharers; }
};

}  // namespace

Registry<BufferPolicyMaker> standard_buffer_policies() {
  Registry<BufferPolicyMaker> policies("switch.buffer_policy");
  policies.add("dynamic", {});
  policies.add("static", [](const SwitchConfig&) { return std::make_unique<EqualShares>(); });
  return policies;
}

}  // namespace inflight
