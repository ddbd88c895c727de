#include "traces/communication_kernels.h"

#include <algorithm>
#include <array>

#include "models/base/text.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxNameLength = 200;

// The lists hold parts of names, in lower case and without underscores.
constexpr std::array<std::string_view, 3> kNcclParts{"nccl", "rccl", "msccl"};

constexpr std::array<std::string_view, 25> kCommunicationParts{
    // Named after the collective, as in TensorRT-LLM, FlashInfer and PyTorch's symmetric memory.
    "allreduce", "allgather", "reducescatter", "alltoall", "all2all",
    // Libraries that do nothing else.
    "nvshmem", "rocshmem", "symmetricmemory::", "userbuffers", "quickreduce", "uccl::",
    // The custom all-reduce of vLLM, SGLang and AITER.
    "crossdevicereduce",
    // Expert parallelism: DeepEP and its forks, MoRI and pplx-kernels.
    "deepep", "hybridep::", "internode::", "internodell::", "intranode::", "epdispatch",
    "epcombine", "pplx", "a2adispatch", "a2acombine", "moea2a",
    // The rest of PyTorch's symmetric memory.
    "multimem", "intranodecomm::"};

/// Kernels that only prepare a transfer, or that Inductor names after the operators beside them.
constexpr std::array<std::string_view, 5> kLocalParts{
    "dispatchlayout", "tritonpoifused", "tritonredfused", "tritonperfused", "tritontemfused"};

std::string plain_spelling(std::string_view name) {
  std::string plain = lower_case(name);
  plain.erase(std::remove(plain.begin(), plain.end(), '_'), plain.end());
  return plain;
}

template <class Parts>
bool has_any(std::string_view name, const Parts& parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return contains(name, part); });
}

}  // namespace

std::string function_name(std::string_view kernel) {
  constexpr std::string_view kReturnType = "void ";
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  if (starts_with(kernel, kReturnType)) kernel.remove_prefix(kReturnType.size());
  std::string name;
  for (;;) {
    const std::size_t end = std::min({kernel.find('('), kernel.find('<'), kernel.size()});
    name += kernel.substr(0, end);
    kernel.remove_prefix(end);
    if (!starts_with(kernel, kAnonymous)) break;
    kernel.remove_prefix(kAnonymous.size());
  }
  return valid_utf8(std::string_view(name).substr(0, kMaxNameLength));
}

bool is_nccl_kernel(std::string_view kernel) {
  return has_any(lower_case(function_name(kernel)), kNcclParts);
}

std::optional<std::string> communication_kernel(std::string_view kernel) {
  std::string name = function_name(kernel);
  const std::string plain = plain_spelling(name);
  if (!has_any(plain, kCommunicationParts) || has_any(plain, kLocalParts)) return std::nullopt;
  return name;
}

}  // namespace inflight
