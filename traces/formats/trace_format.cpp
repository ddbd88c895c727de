#include "traces/formats/trace_format.h"

namespace inflight {

const std::vector<TraceFormat>& trace_formats() {
  static const std::vector<TraceFormat> formats{
      // First, since the length of its first record can be any character.
      chakra::format(),
      nccl::inspector_format(),
      pytorch_et::format(),
      flight_recorder::format(),
      param::format(),
      table::format(),
      layers::simai_format(),
      layers::astra_format(),
      goal::format(),
      flows::htsim_format(),
      flows::hpcc_format(),
      nccl::debug_log_format(),
      // Last, since it takes any JSON object.
      kineto::format(),
  };
  return formats;
}

const TraceFormat* format_of(const InputFile& file) {
  const TraceFormat* log = nullptr;
  for (const TraceFormat& format : trace_formats()) {
    if (format.recognizes(file.chunk())) return &format;
    if (format.name == "nccl_log") log = &format;
  }
  return nccl::logs_calls(file.path()) ? log : nullptr;
}

}  // namespace inflight
