#include "testbenches/cli/recorders.h"

#include <fmt/core.h>

#include "models/base/text.h"
#include "testbenches/cli/archive.h"
#include "testbenches/cli/declared_files.h"
#include "testbenches/cli/table.h"
#include "testbenches/run/simulation.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

/// "node0:5".
std::pair<int, std::int64_t> packet_named(const std::string& text, const Topology& topology) {
  const std::vector<std::string> parts = split(text, ":");
  if (parts.empty() || parts.size() > 2) throw InputError("write HCA or HCA:N, as in node0:100");
  const int device = find_cable(topology, parts[0]).device;
  const std::int64_t number = parts.size() == 2 ? parse_quantity(parts[1], Unit::Count) : 1;
  if (topology.is_switch(device) || number < 1)
    throw InputError("name an HCA, and count its packets from 1, as in node0:100");
  return {device, number};
}

Time interval_named(const std::string& text) {
  const Time interval = parse_quantity(text, Unit::Duration);
  if (interval < kNanosecond || interval > kSecond)
    throw InputError(text + " is outside 1ns to 1s");
  return interval;
}

void add_life(const std::string& description, const std::vector<PacketLife::Stage>& life,
              Outcome& outcome) {
  Table table("llrr");
  table.add_heading({"place", "stage", "from (ns)", "takes (ns)"});
  json::array stages;
  for (const PacketLife::Stage& stage : life) {
    table.add_row({stage.place, stage.name, fmt::format("{:.1f}", to_nanoseconds(stage.start)),
                   fmt::format("{:.1f}", to_nanoseconds(stage.end - stage.start))});
    stages.push_back({{"place", stage.place},
                      {"stage", stage.name},
                      {"start_ns", to_nanoseconds(stage.start)},
                      {"end_ns", to_nanoseconds(stage.end)}});
  }
  outcome.fields["packet"] = {{"text", description}, {"stages", std::move(stages)}};
  outcome.text += fmt::format("\n# Followed: {}\n{}\n", description, table.text());
}

}  // namespace

void archive_fields(Archive& archive, PacketLife::Stage& stage) {
  archive(stage.place, stage.name, stage.start, stage.end);
}

Recorders::Recorders(const SimulationArguments& arguments, Simulation& simulation,
                     Timeline* timeline)
    : arguments_(arguments), simulation_(simulation), timeline_(timeline) {
  Fabric& fabric = simulation.fabric();
  if (arguments.pcap) capture_.emplace(*arguments.pcap, fabric.config().link.framing());
  if (arguments.timeline) prepare_output_file(*arguments.timeline, "--timeline");
  const Sampler sampler = [&fabric](int device, Sample part, Statistics& node) {
    fabric.sample(device, part, node);
  };
  if (arguments.out || arguments.timeline)
    history_.emplace(fabric.topology(), sampler, simulation.scheduler());
  if (arguments.vcd) {
    prepare_output_file(*arguments.vcd, "--vcd");
    waves_.emplace(fabric.plan(), sampler, simulation.scheduler(), arguments.watched,
                   from_flag("--sample", [&] { return interval_named(arguments.sample); }));
  }
  if (arguments.follow) {
    const auto [hca, number] =
        from_flag("--follow", [&] { return packet_named(*arguments.follow, fabric.topology()); });
    life_.emplace(fabric, hca, number);
  }
}

std::vector<std::string> Recorders::start_capture(const CableEnd& port) {
  if (!capture_) return {};
  return capture_->attach(simulation_.fabric(), port);
}

void Recorders::begin_size() {
  // Sampling every port is slow, and history.json is only of the last size.
  if (timeline_ == nullptr) history_.reset();
}

void Recorders::end_size() {
  const Time end = std::max(simulation_.scheduler().now(), capture_ ? capture_->flush() : 0) + 1;
  if (waves_) waves_->end_part(end);
  if (history_) history_->finish();
  end_watching(end);
  origin_ += divide_up(end + kNanosecond, kMicrosecond) * kMicrosecond;
}

void Recorders::archive_sizes(Archive& archive) {
  archive(origin_, followed_, stages_);
  const auto carry = [&](auto& recorder) {
    if (!recorder) return;
    recorder->carry(archive);
    recorder->set_origin(origin_);
  };
  carry(capture_);
  carry(waves_);
  carry(timeline_);
  if (life_) life_->carry(archive);
}

void Recorders::stop_capture() {
  if (capture_) capture_->stop();
}

void Recorders::end_watching(std::optional<Time> end_before_next) {
  if (timeline_ != nullptr) timeline_->add_counters(*history_, end_before_next);
  if (!life_ || life_->description().empty()) return;
  if (timeline_ != nullptr) timeline_->add_packet(*life_);
  followed_ = life_->description();
  stages_ = life_->stages();
  for (PacketLife::Stage& stage : stages_) {
    stage.start += origin_;
    stage.end += origin_;
  }
}

std::vector<std::string> Recorders::finish(Outcome& outcome) {
  if (history_) history_->finish();
  end_watching({});
  if (arguments_.out)
    outcome.files["history.json"] = to_text(history_->json(outcome.activity->communicating));
  if (!life_) return {};
  if (followed_.empty()) {
    return {"--follow has nothing to show, since that HCA sent " +
            counted(life_->packets_sent(), "data packet")};
  }
  add_life(followed_, stages_, outcome);
  return {};
}

void Recorders::write_files() {
  if (waves_) write_text_file(fs::absolute(*arguments_.vcd), waves_->finish(), "--vcd");
  if (timeline_ != nullptr)
    write_text_file(fs::absolute(*arguments_.timeline), timeline_->text(), "--timeline");
}

void Recorders::save_capture(std::string_view suffix) {
  if (!capture_) return;
  capture_->finish(suffix);
  if (std::error_code absent; suffix.empty()) fs::remove(*arguments_.pcap + kPartialSuffix, absent);
}

}  // namespace inflight
