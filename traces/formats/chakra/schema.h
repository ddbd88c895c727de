#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "models/base/collective_kind.h"

/// The numbers of Chakra's et_def.proto, and the attributes that we add to it.
namespace inflight::chakra {

enum MetadataField : std::uint8_t { kVersion = 1, kMetadataAttribute = 2 };

enum NodeField : std::uint8_t {
  kId = 1,
  kName = 2,
  kType = 3,
  kControlParents = 4,
  kDataParents = 5,
  kDuration = 7,
  kInputs = 8,
  kAttribute = 10,
  kStorageInfo = 11,
};

enum InputsField : std::uint8_t { kValues = 1, kTypes = 3 };

/// The types that we write or treat specially. The field of a list has the number after its type's.
enum AttributeField : std::uint8_t {
  kAttributeName = 1,
  kDouble = 3,
  kFloat = 5,
  kInt32 = 7,
  kInt64 = 9,
  kInt64List = 10,
  kSint32 = 15,
  kSint64 = 17,
  kSfixed32 = 23,
  kBool = 27,
  kString = 29,
  kBytes = 31,
};

enum class NodeType : std::uint8_t {
  Invalid,
  Metadata,
  Load,
  Store,
  Compute,
  Send,
  Receive,
  Collective,
  Storage,
  DataOperation,
};

constexpr std::int64_t kGatherType = 3;
constexpr std::int64_t kScatterType = 4;
/// By comm_type.
constexpr std::array<CollectiveKind, 10> kCollectiveKinds{
    CollectiveKind::AllReduce, CollectiveKind::Reduce,        CollectiveKind::AllGather,
    CollectiveKind::AllToAll,  CollectiveKind::AllToAll,      CollectiveKind::Broadcast,
    CollectiveKind::AllToAll,  CollectiveKind::ReduceScatter, CollectiveKind::ReduceScatter,
    CollectiveKind::Barrier};
constexpr std::int64_t kAllToAllType = 6;

constexpr std::string_view kGroupFileSuffix = ".groups.json";

namespace extra {

constexpr std::int64_t kCurrentVersion = 1;

// In the metadata.
constexpr std::string_view kVersion = "inflight_version";
constexpr std::string_view kWorldSize = "inflight_world_size";
constexpr std::string_view kNodes = "inflight_nodes";
constexpr std::string_view kHasTimes = "inflight_has_times";
constexpr std::string_view kGpu = "inflight_gpu";
constexpr std::string_view kHost = "inflight_host";
constexpr std::string_view kRanksPerHost = "inflight_ranks_per_host";
constexpr std::string_view kAssumption = "inflight_assumption";  ///< "COUNT TEXT", repeated.

// On nodes.
constexpr std::string_view kPicoseconds = "inflight_duration_ps";
constexpr std::string_view kUnit = "inflight_unit";
constexpr std::string_view kKind = "inflight_kind";
constexpr std::string_view kDataType = "inflight_dtype";
constexpr std::string_view kOperator = "inflight_op";
constexpr std::string_view kRoot = "inflight_root";
constexpr std::string_view kParts = "inflight_parts";
constexpr std::string_view kGroup = "inflight_group";
constexpr std::string_view kUnsimulated = "inflight_unsimulated";
constexpr std::string_view kMode = "inflight_mode";

}  // namespace extra
}  // namespace inflight::chakra
