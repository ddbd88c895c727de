#pragma once

#include <optional>
#include <string_view>

#include "traces/formats/chakra/nodes.h"

/// What the converter carries over from PyTorch, as Python literals and names.
namespace inflight::chakra {

/// That of the first tensor in "['Tensor(float)']", or else in a name like "..._Sum_f32_RING".
std::optional<DataType> data_type_in(std::string_view input_types, std::string_view kernel_name);

/// The comm_type of an annotation such as "nccl:all_reduce".
std::optional<std::int64_t> comm_type_of_annotation(std::string_view name);

/// Sets Node::sequence and Node::waits from the inputs of record_param_comms.
void read_call_record(std::string_view values, Node& node);

/// Adds the groups that a metadata node lists, as far as its text goes.
void read_process_groups(std::string_view values, NodeFile& file);

}  // namespace inflight::chakra
