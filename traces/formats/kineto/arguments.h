#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string_view>

#include "traces/formats/pytorch/call_record.h"

namespace inflight::kineto {

using pytorch::CallRecord;

/// From the arguments of an NCCL kernel or of record_param_comms. These all throw InputError.
CallRecord read_call_arguments(const boost::json::value& args);

/// From an annotation such as "nccl:all_reduce" or "nccl:send 0->1".
CallRecord read_call_annotation(std::string_view title, const boost::json::value& args);

/// From an operator such as "c10d::allreduce_".
CallRecord read_call_operator(std::string_view name, const boost::json::value& args);

/// NCCL launches a kernel named Sum for every operator, so only other names show the operator.
std::optional<ReduceOp> operator_in_kernel_name(std::string_view name);

}  // namespace inflight::kineto
