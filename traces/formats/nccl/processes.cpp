#include "traces/formats/nccl/processes.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight::nccl {
namespace {

constexpr std::size_t kMaxHostLength = 255;

std::optional<NodePosition> read_position(const LogMessage& message) {
  const auto number = [&](std::string_view key) {
    return static_cast<int>(
        std::clamp<std::int64_t>(message.number_after(key).value_or(kNone), kNone, kMaxRanks));
  };
  const NodePosition position{number("nNodes"), number("localRanks"), number("localRank")};
  // With multi-node NVLink, NCCL calls a whole rack a node.
  if (position.nodes < 1 || position.local_rank < 0 ||
      position.local_rank >= position.local_ranks || number("MNNVL") > 0)
    return {};
  return position;
}

}  // namespace

void ProcessTable::begin_file(const std::string& path) {
  path_ = path;
  ++file_;
}

/// Of those with the message's pid that pass `test`, the one whose host ends the message's best.
template <class Test>
ProcessTable::Origin* ProcessTable::best_origin(const LogMessage& message, Test test) {
  auto& by_host = origins_[message.pid];
  for (std::size_t length = std::min(message.host.size(), kMaxHostLength); length > 0; --length) {
    const auto found = by_host.find(message.host.substr(message.host.size() - length));
    if (found == by_host.end() || !test(found->second)) continue;
    Origin& origin = found->second;
    if (std::exchange(origin.file, file_) != file_) {
      origin.starts = 0;
      origin.gpus.clear();
    }
    return &origin;
  }
  return nullptr;
}

ProcessTable::Origin* ProcessTable::owner_of(const LogMessage& message, std::string_view address) {
  return best_origin(message,
                     [&](const Origin& origin) { return origin.handles.count(address) > 0; });
}

ProcessTable::Origin& ProcessTable::origin_of(const LogMessage& message) {
  Origin* known = best_origin(message, [&](const Origin& origin) {
    return !message.host_is_clean || origin.host == message.host;
  });
  if (known != nullptr) return *known;
  Origin& origin = origins_[message.pid][std::string(message.host)];
  origin.host = message.host;
  origin.file = file_;
  return origin;
}

void ProcessTable::read_other(const LogMessage& message) {
  // Any line makes its host known, in case one that matters has other output glued to it.
  Origin& origin = origin_of(message);
  if (starts_with(trim(message.text), "cudaDriverVersion")) ++origin.starts;
  if (!contains(message.text, "localRanks")) return;
  const std::optional<NodePosition> position = read_position(message);
  const std::optional<std::int64_t> rank = message.number_after("rank");
  if (position && rank)
    origin.positions[{std::string(message.word_after("comm")), static_cast<int>(*rank)}] =
        *position;
}

int ProcessTable::add_gpu(Origin& origin, std::int64_t place) {
  for (const int gpu : origin.gpus)
    users_[gpu].ran_earlier |= job_.gpus[gpu].place == place && !job_.gpus[gpu].calls.empty();
  origin.gpus.push_back(static_cast<int>(job_.gpus.size()));
  job_.gpus.push_back({origin.host, path_, place, {}});
  users_.emplace_back().file = file_;
  return origin.gpus.back();
}

int ProcessTable::choose_gpu(Origin& origin, std::string_view label, std::int64_t device,
                             const Membership& own) {
  std::vector<int> candidates;
  // Those that have this rank in their largest communicator, which has this size. Subgroups say
  // nothing, since a process can have any rank in one.
  std::vector<int> alike;
  for (const int gpu : origin.gpus) {
    const User& user = users_[gpu];
    // No GPU is two ranks of one communicator.
    const auto held = user.members.find(own.identity);
    const bool is_other_member = held != user.members.end() && held->second != own.member;
    if (job_.gpus[gpu].place != device || is_other_member) continue;
    if (!label.empty() && !user.label.empty()) {
      if (label == user.label) return gpu;
      continue;
    }
    candidates.push_back(gpu);
    if (!user.ran_earlier && user.size == own.size && user.rank == own.member) alike.push_back(gpu);
  }
  if (candidates.empty() || origin.starts > static_cast<int>(origin.gpus.size()))
    return add_gpu(origin, device);
  if (alike.size() == 1 && own.size >= static_cast<int>(origin.gpus.size())) return alike.front();
  // The latest is right if the logs were joined end to end.
  for (const int gpu : candidates) users_[gpu].is_guessed |= candidates.size() > 1;
  return candidates.back();
}

int ProcessTable::enter(Origin& origin, const LogMessage& message, Membership own) {
  const int index = static_cast<int>(memberships_.size());
  Handle handle{file_, message.number_after("cudaDev"), std::string(message.label)};
  std::vector<int>& meanings = origin.handles[std::string(message.word_after("comm"))];
  const auto is_replaced = [&](int earlier) {
    Handle& other = handles_[earlier];
    if (memberships_[earlier].gpu == own.gpu) {
      other.is_live = false;
    } else if (other.file == file_) {
      if (other.cuda_device != handle.cuda_device || other.label != handle.label) return false;
      if (memberships_[earlier].identity == own.identity) other.hidden_by = index;
    }
    return true;
  };
  erase_if(meanings, is_replaced);
  meanings.push_back(index);
  memberships_.push_back(std::move(own));
  handles_.push_back(handle);
  return index;
}

void ProcessTable::initialize(const LogMessage& message, std::int64_t device, Membership own) {
  const int parent = find(message, message.word_after("parent"));
  Origin& origin = origin_of(message);
  own.gpu =
      parent != kNone ? memberships_[parent].gpu : choose_gpu(origin, message.label, device, own);
  User& user = users_[own.gpu];
  if (own.parent == kNone && !own.identity.empty()) user.members[own.identity] = own.member;
  if (user.label.empty()) user.label = message.label;
  if (own.size > user.size) {
    user.size = own.size;
    user.rank = own.member;
  }
  if (auto position =
          origin.positions.extract({std::string(message.word_after("comm")), own.member}))
    own.position = position.mapped();
  enter(origin, message, std::move(own));
}

int ProcessTable::find(const LogMessage& message, std::string_view address) {
  const Origin* origin = owner_of(message, address);
  if (origin == nullptr) return kNone;
  const std::vector<int>& meanings = origin->handles.find(address)->second;
  // A line may lack its label, and a thread's current device need not be its communicator's. So
  // these only break ties.
  const auto likeness = [&](int index) {
    const Handle& handle = handles_[index];
    return std::tuple(handle.label == message.label, handle.cuda_device == message.device, index);
  };
  return *max_by(meanings, likeness);
}

void ProcessTable::destroy(const LogMessage& message) {
  const std::string_view address = message.word_after("comm");
  const int index = find(message, address);
  if (index == kNone) return;
  handles_[index].is_live = false;
  auto& handles = owner_of(message, address)->handles;
  const auto meanings = handles.find(address);
  meanings->second.erase(std::find(meanings->second.begin(), meanings->second.end(), index));
  if (meanings->second.empty()) handles.erase(meanings);
}

int ProcessTable::use(const LogMessage& message, int size) {
  const std::string_view address = message.word_after("comm");
  int index = find(message, address);
  Origin& origin = index == kNone ? origin_of(message) : *owner_of(message, address);
  if (index == kNone) {
    // Without an init line the calls can be counted, but nothing says who the others are.
    const int gpu = origin.gpus.empty() ? add_gpu(origin, message.pid) : origin.gpus.back();
    index = enter(origin, message, {gpu, kNone, size, std::string(address)});
  }
  handles_[index].is_used = true;
  const int gpu = memberships_[index].gpu;
  // A process's log may go on in another file, and a split's parent may stand under a host name
  // that other output has cut short.
  if (std::exchange(users_[gpu].file, file_) != file_ || origin.gpus.empty())
    origin.gpus.push_back(gpu);
  users_[gpu].is_interleaved |= gpu != origin.gpus.back();
  return index;
}

std::vector<Membership> ProcessTable::finish() {
  for (std::size_t index = 0; index < memberships_.size(); ++index) {
    const Handle& handle = handles_[index];
    const User& user = users_[memberships_[index].gpu];
    Gpu& gpu = job_.gpus[memberships_[index].gpu];
    gpu.is_cut |= handle.is_live;
    const bool lost_its_calls =
        handle.hidden_by != kNone && !handle.is_used && handles_[handle.hidden_by].is_used;
    if (!lost_its_calls && !(user.is_guessed && user.is_interleaved)) continue;
    job_.obstacle =
        "it mixes the lines of processes that share a host name, a pid and a device, and they "
        "cannot be told apart; give each a log of its own, by putting its rank in NCCL_DEBUG_FILE";
  }
  return std::move(memberships_);
}

}  // namespace inflight::nccl
