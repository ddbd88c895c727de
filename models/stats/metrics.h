#pragma once

#include "models/stats/statistics.h"

// What a fabric's statistics hold, and where. Times are in picoseconds, and sizes in bytes.
//
//   devices / leaf0 / port3 / vl0 / queue_depth
//                   / counters      listed under the device's name by --counters, as they are
//                   / sharp
//   rtl / BLOCK@INSTANCE            each that drives
//   drops / PLACE / FLOW            see DropLog
//   packet_latency                  see LatencyHistogram

namespace inflight {

/// The part of a device's statistics that is asked for. The small ones are cheap enough to sample.
enum class Sample {
  Everything,
  Levels,  ///< kBusy, kStalled, kAluBusy and kAlus, with kBuffered and kOpenSlots.
  Peaks,   ///< The same four, with kRecentPeakBytes and kRecentPeakSlots, which then start afresh.
};

constexpr std::string_view kDevicesNode = "devices";
constexpr std::string_view kCountersNode = "counters";
constexpr std::string_view kAggregationNode = "sharp";
constexpr std::string_view kQueueDepthNode = "queue_depth";
constexpr std::string_view kRtlNode = "rtl";
constexpr std::string_view kDropsNode = "drops";
constexpr std::string_view kPacketLatencyNode = "packet_latency";
/// A virtual lane, or on Ethernet a priority.
inline std::string lane_node(int lane) { return "vl" + std::to_string(lane); }

namespace metric {

// A port, in its sending direction unless the name says otherwise.
constexpr Metric kRate{"rate", Metric::Level};
constexpr Metric kBusy{"busy"};
/// The wire was idle while a packet waited for credit, or for a pause to end.
constexpr Metric kStalled{"stalled"};
constexpr Metric kEndedStalls{"ended_stalls"};           ///< Without a stall in progress.
constexpr Metric kPacketsSent{"packets_sent"};           ///< Without flow control.
constexpr Metric kDataPacketsSent{"data_packets_sent"};  ///< Nor ACKs, CNPs and load reports.
constexpr Metric kBytesSent{"bytes_sent"};               ///< On the wire, with headers.
constexpr Metric kPacketsReceived{"packets_received"};
constexpr Metric kBytesReceived{"bytes_received"};
constexpr Metric kCreditPacketsSent{"credit_packets_sent"};
constexpr Metric kLoadReportsSent{"load_reports_sent"};
constexpr Metric kPauseFramesSent{"pause_frames_sent"};
constexpr Metric kPauseStorms{"pause_storms"};
constexpr Metric kDiscards{"discards"};
constexpr Metric kReceiveErrors{"receive_errors"};
constexpr Metric kRemoteErrors{"remote_errors"};  ///< Packets that an earlier hop had damaged.
constexpr Metric kRelayErrors{"relay_errors"};    ///< Packets that had no route.
constexpr Metric kTimesDown{"times_down"};
/// What its input buffer holds, or on Ethernet its output queues.
constexpr Metric kBuffered{"buffered", Metric::Level};
/// Of a switch's input, summed over its packets: an array by the index of the output port.
constexpr Metric kWaitBehindOutput{"wait_behind_output"};
/// The wire was idle while a packet for it waited in an input buffer of the same switch.
constexpr Metric kStarved{"starved"};

// A lane of a port.
constexpr Metric kCreditWindow{"credit_window", Metric::Level};  ///< With the far buffer empty.
constexpr Metric kLaneEndedStalls{"lane_ended_stalls"};
constexpr Metric kLanePacketsSent{"lane_packets_sent"};
constexpr Metric kLaneBytesSent{"lane_bytes_sent"};
constexpr Metric kLaneDiscards{"lane_discards"};  ///< Of received packets.
constexpr Metric kLanePausesSent{"lane_pauses_sent"};
constexpr Metric kLanePausesReceived{"lane_pauses_received"};
constexpr Metric kPaused{"paused"};
constexpr Metric kPeakBytes{"peak_bytes", Metric::Peak};  ///< Also of an aggregation node.
constexpr Metric kOccupancy{"occupancy"};  ///< An array: the time in each sixteenth of the buffer.
constexpr Metric kNoCredit{"no_credit"};
constexpr Metric kLostArbitration{"lost_arbitration"};
constexpr Metric kCrossbarWait{"crossbar_wait"};
constexpr Metric kOutputFull{"output_full"};
constexpr Metric kReductionWait{"reduction_wait"};

/// Of a switch: the most that one input lane, or on Ethernet the whole buffer, has held.
constexpr Metric kRecentPeakBytes{"recent_peak_bytes", Metric::Peak};

/// Of an Ethernet switch's buffer, for headroom and reserves.
constexpr Metric kSetAside{"set_aside", Metric::Level};

// How long each part of an HCA and its host was busy.
constexpr Metric kPcieToHost{"pcie_to_host"};
constexpr Metric kPcieFromHost{"pcie_from_host"};
constexpr Metric kPosting{"posting"};
constexpr Metric kStartingMessages{"starting_messages"};
constexpr Metric kInAtomics{"in_atomics"};  ///< Receiving nothing else meanwhile.
constexpr Metric kPcieReads{"pcie_reads"};
constexpr Metric kBytesFetched{"bytes_fetched"};  ///< The payload that it has read, to send it.

// How long any of an HCA's work waited for each of these.
constexpr Metric kAwaitingCpu{"awaiting_cpu"};       ///< To be posted.
constexpr Metric kSendQueueFull{"send_queue_full"};  ///< At the depth that a benchmark allows.
constexpr Metric kReadWindowFull{"read_window_full"};
constexpr Metric kCongestionWindowFull{"congestion_window_full"};
constexpr Metric kPaced{"paced"};  ///< By congestion control.
constexpr Metric kTenantLimited{"tenant_limited"};
constexpr Metric kAwaitingTimeout{"awaiting_timeout"};  ///< Also of an aggregation node.
constexpr Metric kAwaitingHoles{"awaiting_holes"};      ///< Before a selective NAK.
constexpr Metric kSendAwaitingContext{"send_awaiting_context"};
constexpr Metric kReceiveAwaitingContext{"receive_awaiting_context"};
constexpr Metric kSendBufferFull{"send_buffer_full"};
constexpr Metric kAwaitingTag{"awaiting_tag"};

// Among an HCA's counters.
constexpr Metric kContextMisses{"context_misses"};
constexpr Metric kTimeouts{"local_ack_timeout_err"};
constexpr Metric kRetransmitted{"retransmitted_packets"};  ///< Also of an aggregation node.

// An aggregation node.
constexpr Metric kContributions{"contributions"};
constexpr Metric kBytesContributed{"bytes_contributed"};  ///< On the wire.
constexpr Metric kBytesSentUp{"bytes_sent_up"};           ///< Payload, to its parents.
constexpr Metric kSlotsFilled{"slots_filled"};
constexpr Metric kOpenSlots{"open_slots", Metric::Level};
constexpr Metric kPeakSlots{"peak_slots", Metric::Peak};
constexpr Metric kRecentPeakSlots{"recent_peak_slots", Metric::Peak};
constexpr Metric kActive{"active"};  ///< With any slot open.
constexpr Metric kAlus{"alus", Metric::Level};
constexpr Metric kAluBusy{"alu_busy"};        ///< Summed over the ALUs.
constexpr Metric kBusiestAlu{"busiest_alu"};  ///< Their mean, if they are pooled.
constexpr Metric kBanks{"banks", Metric::Level};
constexpr Metric kMemoryBusy{"memory_busy"};      ///< Summed over the banks.
constexpr Metric kAwaitingSlot{"awaiting_slot"};  ///< How long any contribution did.
/// How long its streaming trees would have had all their slots in use, had none been held for
/// longer than the shortest.
constexpr Metric kSlotLaps{"slot_laps"};
// Summed over its slots: how long they were open, how long the first child's packet waited for the
// last child's, and what the last then waited for.
constexpr Metric kSlotTime{"slot_time"};
constexpr Metric kLostToSlowestChild{"lost_to_slowest_child"};
constexpr Metric kLostToBuffer{"lost_to_buffer"};
constexpr Metric kLostToLink{"lost_to_link"};  ///< For a slot, while results queued at a port.
constexpr Metric kLostToAlu{"lost_to_alu"};
constexpr Metric kLostToMemory{"lost_to_memory"};

// A GPU, in the statistics of its job.
constexpr Metric kNvlinkBytesSent{"nvlink_bytes_sent"};
constexpr Metric kNvlinkSending{"nvlink_sending"};
constexpr Metric kNvlinkReceiving{"nvlink_receiving"};
constexpr Metric kInCalls{"in_calls"};  ///< Summed over them, each from when all had come.
constexpr Metric kInProxy{"in_proxy"};  ///< The work that a GPU's proxy does one after another.
constexpr Metric kCopying{"copying"};   ///< Loading and storing: the mean over a call's channels.
constexpr Metric kInLibrary{"in_library"};  ///< The CPU's work for --algo sharp_host.
// The next four are those of each call's busiest worker or connection.
constexpr Metric kStepping{"stepping"};             ///< In barriers, and waiting for its loads.
constexpr Metric kWorking{"working"};               ///< Stepping or copying, which overlap in part.
constexpr Metric kPassingSlices{"passing_slices"};  ///< By the proxy at either end.
constexpr Metric kConnectionLaps{"connection_laps"};        ///< Passes over all its slots.
constexpr Metric kAwaitingOperation{"awaiting_operation"};  ///< Of a low-latency tree.

// An instance of RTL.
constexpr Metric kRtlRefusing{"rtl_refusing"};  ///< A request was offered, and not taken.
constexpr Metric kRtlOverdue{"rtl_overdue"};    ///< Its model would have given a result.
constexpr Metric kRtlOccupied{"rtl_occupied"};  ///< Either of those, or it took a request.

}  // namespace metric
}  // namespace inflight
