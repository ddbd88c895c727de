// Adds fabric.routing=spray and hca.congestion_control=aimd, with two settings, to inflight.

#include <inflight/program.h>

#include <algorithm>

namespace {

using inflight::Time;

/// Deals packets to the ports in turn, however loaded they are.
class Spray final : public inflight::PortSelector {
 public:
  int select(const inflight::Packet& packet, const inflight::ForwardingTable::Ports& choices,
             int listed, inflight::OutputView& outputs) override {
    // Other packets must keep their order, and so their path.
    if (!packet.has(inflight::Packet::kAdaptive)) return listed;
    const int port = choices[turn_++ % choices.size()];
    return outputs.is_up(port) ? port : listed;
  }

 private:
  std::size_t turn_ = 0;
};

struct AimdConfig {
  double decrease = 0;
  Time recovery = 0;
};

/// Cuts its share of the link at each notification, and lets it grow back at an even pace.
class Aimd final : public inflight::CongestionControl {
 public:
  explicit Aimd(const AimdConfig& config) : config_(config) {}

  void on_notification(Time now) override {
    share_after_cut_ = std::max(share(now) * (1 - config_.decrease), 0.01);
    last_cut_ = now;
  }

  Time spacing(Time now, Time packet_time) override {
    return static_cast<Time>(static_cast<double>(packet_time) / share(now));
  }

 private:
  double share(Time now) const {
    const auto since = static_cast<double>(now - last_cut_);
    return std::min(share_after_cut_ + since / static_cast<double>(config_.recovery), 1.0);
  }

  AimdConfig config_;
  double share_after_cut_ = 1;
  Time last_cut_ = 0;
};

}  // namespace

extern "C" int sc_main(int argc, char* argv[]) {
  AimdConfig aimd;
  inflight::Extensions extensions;
  extensions.declare_settings = [&aimd](inflight::Settings& settings) {
    settings.add(aimd.decrease, {"aimd.decrease", "0.25", "0", "1", inflight::Origin::Assumed,
                                 "The share of its rate that a notification takes from a sender."});
    settings.add(aimd.recovery, inflight::Unit::Duration,
                 {"aimd.recovery", "1ms", "1us", "1s", inflight::Origin::Assumed,
                  "How long a sender takes from no rate to the link's."});
  };
  extensions.policies.congestion_controls.add(
      "aimd", [&aimd](const inflight::TransportConfig&) { return std::make_unique<Aimd>(aimd); });

  inflight::RoutingPolicy spray;
  spray.make_selector = [](const inflight::SwitchConfig&, const inflight::RandomStream&) {
    return std::make_unique<Spray>();
  };
  spray.reorders = true;
  extensions.policies.routing.add("spray", spray);

  return inflight::run_command_line(argc, argv, extensions);
}
