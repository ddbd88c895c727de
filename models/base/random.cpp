#include "models/base/random.h"

namespace inflight {

std::vector<std::string> seed_dependence() {
  std::vector<std::string> names;
  for (const auto& [chance, name] : {std::pair(Chance::Routing, "routing"),
                                     {Chance::Marking, "congestion marking"},
                                     {Chance::BitErrors, "bit errors"},
                                     {Chance::ContextCache, "context eviction"},
                                     {Chance::Skew, "skew"},
                                     {Chance::Placement, "placement"},
                                     {Chance::Traffic, "traffic"},
                                     {Chance::Experts, "expert loads"},
                                     {Chance::Other, "other choices"}}) {
    if ((drawn_chances & static_cast<unsigned>(chance)) != 0) names.emplace_back(name);
  }
  return names;
}

RandomStream::RandomStream(std::uint64_t seed, std::string_view component, Chance chance)
    : state_(seed) {
  for (const char letter : component) state_ = next() ^ static_cast<unsigned char>(letter);
  state_ = next();
  chance_ = chance;
}

RandomStream::RandomStream(std::uint64_t seed, std::string_view component)
    : RandomStream(seed, component, Chance::Other) {}

}  // namespace inflight
