#include "traces/workload/communication_kernels.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxNameLength = 200;

// The lists hold parts of names, in lower case and without underscores.
constexpr std::array<std::string_view, 3> kNcclParts{"nccl", "rccl", "msccl"};

constexpr std::array<std::string_view, 29> kCommunicationParts{
    // Named after the collective, as in TensorRT-LLM, FlashInfer and PyTorch's symmetric memory.
    "allreduce", "allgather", "reducescatter", "alltoall", "all2all", "sendrecv",
    // Libraries that do nothing else.
    "nvshmem", "rocshmem", "symmetricmemory::", "userbuffers", "quickreduce", "uccl::",
    // NVSHMEM's barriers and collectives, as the host launches them.
    "onstreamkernel",
    // The custom all-reduce of vLLM, SGLang and AITER.
    "crossdevicereduce",
    // Expert parallelism: DeepEP and its forks, Mooncake, NIXL, MoRI and pplx-garden.
    "deepep", "hybridep::", "internode::", "internodell::", "intranode::", "epdispatch",
    "epcombine", "pplx", "a2adispatch", "a2acombine", "moea2a", "mooncake::", "nixlep::",
    // The rest of PyTorch's symmetric memory.
    "multimem", "intranodecomm::"};

/// Whole names. Those of pplx-kernels are in no namespace.
constexpr std::array<std::string_view, 2> kCommunicationNames{"dispatchKernel", "combineKernel"};

constexpr std::array<std::string_view, 10> kLocalParts{
    // Kernels that only prepare a transfer.
    "dispatchlayout", "permute", "reorder", "src2dst",
    // Inductor names its kernels after the operators beside them.
    "tritonpoifused", "tritonredfused", "tritonperfused", "tritontemfused",
    // These only look like "multimem".
    "multimemcpy", "multimemset"};

/// A name in lower case and without underscores, so that "AllReduce" and "all_reduce" are alike.
class PlainName {
 public:
  explicit PlainName(std::string_view name) {
    bool follows_letter = false;
    for (const unsigned char letter : name) {
      if (letter != '_') {
        text_ += static_cast<char>(std::tolower(letter));
        begins_word_.push_back(!follows_letter || std::isupper(letter) != 0);
      }
      follows_letter = std::isalpha(letter) != 0;
    }
  }

  template <class Parts>
  bool has_any(const Parts& parts) const {
    return any_of(parts, [&](std::string_view part) { return has(part); });
  }

 private:
  /// A part that spans words must begin with one, or "small_reduce" would be an all-reduce.
  bool has(std::string_view part) const {
    for (auto at = text_.find(part); at != std::string::npos; at = text_.find(part, at + 1)) {
      const auto first = begins_word_.begin() + static_cast<std::ptrdiff_t>(at);
      const auto end = first + static_cast<std::ptrdiff_t>(part.size());
      if (*first || std::find(first, end, true) == end) return true;
    }
    return false;
  }

  std::string text_;
  std::vector<bool> begins_word_;
};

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
  return PlainName(function_name(kernel)).has_any(kNcclParts);
}

std::optional<std::string> communication_kernel(std::string_view kernel) {
  std::string name = function_name(kernel);
  if (std::count(kCommunicationNames.begin(), kCommunicationNames.end(), name) > 0) return name;
  const PlainName plain(name);
  if (!plain.has_any(kCommunicationParts) || plain.has_any(kLocalParts)) return std::nullopt;
  return name;
}

}  // namespace inflight
