#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace inflight {

/// A part of the model or of a workload, which a run may leave unused. A setting names those that
/// it needs, and the user who has set it in vain is warned.
enum class Feature : std::uint8_t {
  // Parts of the fabric, in the order in which their warnings are given.
  Topology,
  Switches,
  Uplinks,
  SeveralSwitches,
  CoreLinks,
  Nvlink,
  AluOptions,
  Faults,
  InputQueues,
  CongestionControl,
  SelectiveRepeat,
  AdaptiveRouting,
  FlowletRouting,
  LoadReports,
  FailedUplinks,
  LinkLayer,
  Pfc,
  Ecn,
  PcieLanes,
  PcieGeneration,

  // What a workload may use.
  ReceiverNotReady,
  Jobs,  ///< Traces and generated steps, as opposed to micro-benchmarks.
  Collectives,
  Compute,
  GpuMemory,
  HostCpu,
  Acknowledgements,
  Payload,

  // What its collectives may use.
  Sharp,
  StreamingTree,
  LowLatencyTree,
  WideSums,
  HostLibrary,  ///< MPI and SHARP's library, on a host without a GPU.
  ProtocolChoice,
  AlgorithmChoice,
  NetworkConnections,  ///< From one GPU to another over the fabric.
  NetworkExchange,     ///< Sends and receives in a group that spans nodes.

  // What a job may have.
  TraceFile,
  CapturedTimes,
  Widening,
  GeneratedStep,

  // What a generated step may have.
  Transformer,
  Experts,
  KeyValueHeads,
  DenseMlp,
  ExpertSkew,
  TensorParallelism,
  PipelineSchedule,
  Activations,
  DataParallelism,
  Sharding,
  ParameterPrefetch,
  GradientBuckets,

  // What commands that do not simulate leave out.
  Placement,         ///< Where and when a job starts.
  Hardware,          ///< All that carries a job's communication.
  Timing,            ///< Rates and delays, which do not change a switch's area.
  EthernetTiming,    ///< The same, in an Ethernet switch.
  InfinibandTiming,  ///< The same, in an InfiniBand switch.

  Other,  ///< For a user's own rules.
};

/// Features that a run does without. `reason` completes "KEY has no effect, since ...".
struct UnusedFeatures {
  std::vector<Feature> features;
  std::string reason;
};

}  // namespace inflight
