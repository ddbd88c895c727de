#include "models/nccl/tree_port.h"

#include "models/fabric/fabric.h"

namespace inflight {

void TreePort::start() {
  for (const Channel& channel : channels_) round_bytes_ += channel.load_.largest;
  if (rail_ == nullptr) return;
  const std::int64_t rounds = std::min<std::int64_t>(config_.depth, channels_[0].load_.slices);
  TreeClient::Owner& owner = *this;
  client_.emplace(owner,
                  TreeClient::Config{config_.call, config_.layout, config_.member,
                                     config_.gpus.hca_of(config_.layout.gpu_of(config_.member)),
                                     rounds * round_bytes_, true},
                  *rail_);
}

/// Whether each of those channels has its next slice, and room for the result.
bool TreePort::is_ready(std::size_t first, std::size_t end) const {
  for (std::size_t index = first; index < end; ++index) {
    const Channel& channel = channels_[index];
    if (channel.ready_ == round_ || round_ - channel.released_ == config_.depth) return false;
  }
  return true;
}

void TreePort::post_ready_operations() {
  for (;;) {
    const std::size_t end = std::min(turn_ + kJoinedChannels, channels_.size());
    if (!is_ready(turn_, end)) return;
    std::vector<TreeClient::Contribution> joined;
    for (; turn_ < end; ++turn_) {
      Channel& channel = channels_[turn_];
      const Step::Request request = channel.requests_.pop();
      // Only an algorithm of the user's own can ask different things of its channels.
      if (!joined.empty() && !TreeClient::can_join(joined.back().request, request))
        post(std::exchange(joined, {}));
      joined.push_back({request, channel.slices_.pop()});
    }
    post(std::move(joined));
    if (turn_ < channels_.size()) continue;
    turn_ = 0;
    place_ = ++round_ % config_.depth * round_bytes_;
  }
}

void TreePort::post(std::vector<TreeClient::Contribution> contributions) {
  const Bytes place = place_;
  for (const TreeClient::Contribution& each : contributions) place_ += each.request.length;
  host_.after(host_.time_in_proxy(config_.member, config_.gpus.config().proxy_time),
              [this, place, joined = std::move(contributions)] {
                if (rail_ == nullptr) return answer_in_trial(joined);
                client_->post(joined, place);
              });
}

void TreePort::answer_in_trial(const std::vector<TreeClient::Contribution>& contributions) {
  const int rank = config_.layout.node_of(config_.member);
  std::vector<Slice> results;
  Bytes length = 0;
  for (const auto& [request, slice] : contributions) {
    const AggregationHeader header =
        TreeClient::header_for(config_.call, config_.layout, request, request.length);
    const bool is_scattered = request.flow == AggregationHeader::Flow::ToRoot;
    results.push_back({is_scattered ? part_of_ranks(header, rank, rank).bytes() : request.length});
    length += request.length;
  }
  const FabricConfig& fabric = config_.gpus.fabric().config();
  const double rate = std::min(8e9 * config_.layout.rail_gbytes(), fabric.hca.pcie.tlp_rate());
  // A low-latency tree takes a work request for each small operation.
  const Time posting =
      config_.is_low_latency
          ? fabric.hca.post_time * divide_up(length, fabric.sharp.low_latency.payload)
          : 0;
  link_free_ = std::max(link_free_, host_.now()) +
               std::max(time_at(static_cast<BitRate>(rate), length), posting);
  // The HCA fetches the request and then the data, and writes the result: five crossings of PCIe.
  const HcaConfig& hca = fabric.hca;
  const Time in_hca = hca.post_time + 5 * hca.pcie.latency + hca.gpu_memory_latency +
                      hca.tx_latency + hca.rx_latency + hca.poll_time;
  host_.after(link_free_ + in_hca - host_.now(), [this, results] { on_results(results); });
}

void TreePort::on_results(std::vector<Slice> results) {
  const GpuConfig& gpu = config_.gpus.config();
  const Time at = host_.now() + host_.time_in_proxy(config_.member, gpu.proxy_time) +
                  config_.flush_latency + gpu.proxy_latency;
  for (Slice& result : results) {
    Channel& channel = channels_[std::exchange(answered_, (answered_ + 1) % channels_.size())];
    channel.results_.push(std::move(result));
    channel.note_freed(at);
    channel.note_arrived({at, at});
  }
}

void TreePort::count_unacknowledged(int step) {
  if (step > 0) return host_.count_unacknowledged(config_.member, step);
  // The call may end with this, which it must not do inside the client.
  host_.after(0, [this, step] { host_.count_unacknowledged(config_.member, step); });
}

TreePort::Channel::Channel(TreePort& port)
    : Pipe(port.host_, port.config_.depth, port.config_.gpus.config().proxy_latency), port_(port) {}

void TreePort::Channel::open_sender(const Load& load, PipeUser& user) {
  Pipe::open_sender(load, user);
  load_ = load;
}

void TreePort::Channel::carry(Slice slice, const Step& step, Time fence) {
  slices_.push(std::move(slice));
  requests_.push(step.request);
  host_.after(fence + flag_latency_, [this] {
    ++ready_;
    port_.post_ready_operations();
  });
}

Slice TreePort::Channel::deliver() {
  host_.after(flag_latency_, [this] {
    ++released_;
    port_.post_ready_operations();
  });
  return results_.pop();
}

}  // namespace inflight
