#include "traces/formats/trace_format.h"

#include "traces/formats/chakra/reader.h"
#include "traces/formats/flight_recorder/reader.h"
#include "traces/formats/flows/flow.h"
#include "traces/formats/goal/reader.h"
#include "traces/formats/kineto/reader.h"
#include "traces/formats/layers/reader.h"
#include "traces/formats/nccl/debug_log.h"
#include "traces/formats/nccl/inspector.h"
#include "traces/formats/param/reader.h"
#include "traces/formats/pytorch_et/reader.h"
#include "traces/formats/table/reader.h"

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

}  // namespace inflight
