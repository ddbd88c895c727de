// The program with two topologies and an algorithm of a user's own, for registries_test.cpp.

#include <inflight/program.h>

namespace {

using namespace inflight;

/// The mistake that the topology or the algorithm is to make.
std::string mistake;
std::int64_t width = 0;

/// Rows of `width` switches, each with a node. One row is a ring.
Topology torus(TopologyRequest& request) {
  if (mistake == "no_start") return {};
  Topology torus = request.start();
  const int nodes = torus.nodes();
  const int row = static_cast<int>(width);
  const auto at = [&](int node) { return torus.hcas + node % nodes; };
  for (int node = 0; node < nodes; ++node) {
    torus.add(mistake == "name" ? "a.b" : "torus" + std::to_string(mistake == "twins" ? 0 : node));
    if (mistake != "loose_hca" || node != 1) torus.attach_node(node, at(node));
  }
  for (int node = 0; node < nodes && mistake != "apart"; ++node) {
    torus.cable(at(node), at(node - node % row + (node + 1) % row),
                mistake == "tier" ? Tier::Host : Tier::Uplink);
    if (nodes > row) torus.cable(at(node), at(node + row));
  }
  return torus;
}

Topology star(TopologyRequest& request) {
  Topology star = request.start();
  const int hub = star.add("hub");
  for (int node = 0, leaf = 0; node < star.nodes(); ++node) {
    if (node % request.config.nodes_per_leaf == 0) {
      leaf = star.add("arm" + std::to_string(node));
      star.cable(leaf, hub);
    }
    star.attach_node(node, leaf);
  }
  return star;
}

/// The root sends its whole buffer to each member itself.
class FlatBroadcast final : public CollectiveAlgorithm {
 public:
  std::string name() const override { return "flat"; }
  std::string refusal(const CollectiveCall& call, const GroupLayout&) const override {
    return call.kind == CollectiveKind::Broadcast ? "" : "it only broadcasts";
  }
  Tuning tune(const CollectiveCall&, const GroupLayout&, Protocol protocol) const override {
    return {protocol, 1, 128 * kKiB};
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout&, const Tuning& tuning,
                              int member) const override {
    const auto describe = [&call, member, chunk = tuning.chunk](std::int64_t index, Step& step) {
      step.bytes = std::min(chunk, call.bytes - index * chunk);
      step.output = index * chunk + (mistake == "offset" ? 1 : 0);
      if (member != call.root) return step.sources.push_back({mistake == "peer" ? 99 : call.root});
      step.input = index * chunk;
      for (int other = 0; other < call.members; ++other) {
        if (other != member) step.targets.push_back({other});
      }
    };
    return {{mistake == "channel" ? 1 : 0, divide_up(call.bytes, tuning.chunk), describe}};
  }
};

}  // namespace

extern "C" int sc_main(int argc, char* argv[]) {
  Extensions extensions;
  extensions.declare_settings = [](Settings& settings) {
    settings.add(width, Unit::Count, {"torus.width", "4", "1", "64", Origin::Scenario, ""});
    settings.add(mistake, {}, {"test.mistake", "none", "", "", Origin::Scenario, ""});
  };
  extensions.policies.topologies.add("torus", {torus});
  extensions.policies.topologies.add("star", {star, {"fabric.nodes_per_leaf"}});
  extensions.algorithms.add("flat", std::make_shared<FlatBroadcast>());
  return run_command_line(argc, argv, extensions);
}
