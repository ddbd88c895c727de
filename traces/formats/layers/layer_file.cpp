#include "traces/formats/layers/layer_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "models/base/text.h"
#include "traces/workload/rank_trace.h"

namespace inflight::layers {
namespace {

constexpr int kMaxRows = 10'000'000;
constexpr std::array<std::string_view, 11> kPolicies{"MICRO",
                                                     "DATA",
                                                     "MODEL",
                                                     "HYBRID_DATA_MODEL",
                                                     "HYBRID_MODEL_DATA",
                                                     "HYBRID_TRANSFORMER",
                                                     "HYBRID_TRANSFORMER_FWD_IN_BCKWD",
                                                     "HYBRID_DLRM",
                                                     "HYBRID_DLRM_ENHANCED",
                                                     "HYBRID_CUSTOMIZED",
                                                     "DISTRIBUTED_INFERENCE"};

Policy read_policy(std::string_view word) {
  if (const std::optional<Policy> policy = policy_named(word)) return *policy;
  throw InputError(fmt::format("unknown policy {}; choose from {}", cited(word),
                               join({kPolicies.begin(), kPolicies.end()})));
}

/// AICB divides it by the tensor-parallel size, in floating point.
Bytes read_stage_bytes(std::string_view word) {
  double bytes = 0;
  const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), bytes);
  if (failure != std::errc{} || end != word.data() + word.size() || !(bytes >= 0) ||
      bytes > static_cast<double>(kMaxCallBytes)) {
    throw InputError(fmt::format("pp_comm is {}; write a number of bytes, up to {}",
                                 word.empty() ? "missing" : cited(word), kMaxCallBytes));
  }
  return static_cast<Bytes>(std::ceil(bytes));
}

Header read_header(std::string line) {
  std::replace(line.begin(), line.end(), ':', ' ');
  const Words words = words_of(line);
  Header header;
  header.policy = read_policy(words.empty() ? "" : words.front());
  const bool is_dlrm = header.policy == Policy::Dlrm || header.policy == Policy::DlrmEnhanced;
  for (std::size_t at = 1; at < words.size();) {
    const std::string key = is_dlrm && at == 1 && is_digits(words[1]) ? "dlrm_last_bottom_layer"
                                                                      : lower_case(words[at++]);
    const auto value = [&] { return at < words.size() ? words[at++] : ""; };
    const auto number = [&](int least, int most) {
      return static_cast<int>(whole_number(key, value(), least, most));
    };
    if (key == "model_parallel_npu_group") {
      header.model = number(1, kMaxRanks);
    } else if (key == "ep" || key == "expert_parallel_npu_group") {
      header.experts = number(1, kMaxRanks);
    } else if (key == "pp") {
      header.stages = number(1, kMaxRanks);
    } else if (key == "all_gpus") {
      header.ranks = number(1, kMaxRanks);
    } else if (key == "vpp") {
      // AICB rounds this and the next down, to zero at worst.
      header.chunks = std::max(number(0, kMaxRanks), 1);
    } else if (key == "ga") {
      header.micro_batches = std::max(number(0, kMaxRows), 1);
    } else if (key == "pp_comm") {
      header.stage_bytes = read_stage_bytes(value());
    } else if (key == "mode") {
      header.is_inference = number(0, 1) == 1;
    } else if (key == "dlrm_last_bottom_layer") {
      header.last_bottom_layer = number(0, kMaxRows);
    } else if (key == "checkpoints" || key == "checkpoint_initiates") {
      std::set<int>& layers = key == "checkpoints" ? header.checkpoints : header.recomputes;
      for (int left = number(0, kMaxRows); left > 0; --left) layers.insert(number(0, kMaxRows));
    } else {
      throw InputError(fmt::format(
          "unknown option {}; choose from model_parallel_NPU_group, ep, pp, vpp, ga, all_gpus, "
          "pp_comm, mode, checkpoints, checkpoint_initiates, DLRM_LAST_BOTTOM_LAYER",
          cited(key)));
    }
  }
  if (!is_dlrm) header.last_bottom_layer.reset();
  if (is_dlrm && !header.last_bottom_layer)
    throw InputError("the last bottom layer is missing; write its index after the policy");
  if (is_dlrm && header.stages > 1)
    throw InputError("the DLRM policies have no pipeline; remove pp, or choose another policy");
  return header;
}

void read_collective(std::string_view word, Phase& phase) {
  constexpr std::array<std::pair<std::string_view, CollectiveKind>, 5> kKinds{
      {{"allreduce", CollectiveKind::AllReduce},
       {"allgather", CollectiveKind::AllGather},
       {"reducescatter", CollectiveKind::ReduceScatter},
       {"alltoall", CollectiveKind::AllToAll},
       {"broadcast", CollectiveKind::Broadcast}}};
  if (is_word(word, "none")) return;
  const std::string_view stem = word.substr(0, word.find('_'));
  const std::string_view suffix = word.substr(stem.size());
  if (is_word(suffix, "_ep")) phase.suffix = Suffix::Expert;
  if (is_word(suffix, "_dp_ep")) phase.suffix = Suffix::ExpertData;
  for (const auto& [name, kind] : kKinds) {
    if (is_word(stem, name)) phase.kind = kind;
  }
  if (!phase.kind || (!suffix.empty() && phase.suffix == Suffix::None)) {
    throw InputError(fmt::format(
        "unknown collective {}; write NONE, or ALLREDUCE, ALLGATHER, REDUCESCATTER, ALLTOALL or "
        "BROADCAST, bare or with _EP or _DP_EP",
        cited(word)));
  }
}

Layer read_layer(const Words& words, Policy policy, Time unit) {
  const std::size_t columns = policy == Policy::Customized ? 13 : 12;
  if (words.size() != columns) {
    throw InputError(fmt::format(
        "the row has {}, not {}; write a name, -1, three times a time, a collective and a "
        "size, and an update time{}",
        counted(static_cast<std::int64_t>(words.size()), "column"), columns,
        columns == 13 ? ", then a policy" : ""));
  }
  Layer layer;
  layer.name = lower_case(words.front());
  std::size_t at = 2;
  for (Phase& phase : layer.phases) {
    phase.compute = time_in_units("a compute time", words[at++], unit);
    read_collective(words[at++], phase);
    phase.bytes = whole_number("a size", words[at++], 0, kMaxCallBytes);
  }
  layer.update = time_in_units("the update time", words[at++], unit);
  layer.policy = policy == Policy::Customized ? read_policy(words[at]) : policy;
  if (layer.policy == Policy::Customized)
    throw InputError("a row's own policy cannot be HYBRID_CUSTOMIZED; write one like DATA");
  return layer;
}

}  // namespace

std::optional<Policy> policy_named(std::string_view word) {
  for (std::size_t index = 0; index < kPolicies.size(); ++index) {
    if (is_word(word, lower_case(kPolicies[index]))) return static_cast<Policy>(index);
  }
  return {};
}

LayerFile read_layer_file(InputFile& file, Time unit) {
  LayerFile read;
  LineReader lines(file);
  std::int64_t filled_lines = 0;
  for_each_line(lines, [&](std::string_view line) {
    const Words words = words_of(line);
    if (words.empty()) return;
    if (++filled_lines == 1) {
      read.header = read_header(std::string(line));
    } else if (filled_lines == 2) {
      read.declared_rows =
          whole_number("the number of rows", words.size() == 1 ? words[0] : line, 1, kMaxRows);
    } else if (read.layers.size() < kMaxRows) {
      read.layers.push_back(read_layer(words, read.header.policy, unit));
    } else {
      throw InputError(fmt::format("there are over {} rows; give fewer", kMaxRows));
    }
  });
  if (read.layers.empty()) {
    throw InputError(fmt::format("{}: declares {} and has none; copy or generate it again",
                                 file.path(), counted(read.declared_rows, "row")));
  }
  return read;
}

}  // namespace inflight::layers
