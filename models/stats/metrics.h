#pragma once

#include "models/stats/statistics.h"

// What a fabric's statistics hold, and where. Times are in picoseconds, and sizes in bytes.
//
//   devices / leaf0 / port3 / vl0 / queue_depth
//                   / counters      listed under the device's name by --counters, as they are
//                   / sharp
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
constexpr Metric kWaitForCrossbar{"wait_for_crossbar"};  ///< While the output had nothing to send.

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

// How long each part of an HCA and its host was busy.
constexpr Metric kPcieToHost{"pcie_to_host"};
constexpr Metric kPcieFromHost{"pcie_from_host"};
constexpr Metric kPosting{"posting"};
constexpr Metric kStartingMessages{"starting_messages"};
constexpr Metric kPaced{"paced"};  ///< Summed over the queue pairs that a rate limit held back.
constexpr Metric kBytesFetched{"bytes_fetched"};  ///< The payload that it has read, to send it.

// Among an HCA's counters.
constexpr Metric kContextMisses{"context_misses"};
constexpr Metric kTimeouts{"local_ack_timeout_err"};
constexpr Metric kRetransmitted{"retransmitted_packets"};  ///< Also of an aggregation node.

// An aggregation node.
constexpr Metric kContributions{"contributions"};
constexpr Metric kSlotsFilled{"slots_filled"};
constexpr Metric kOpenSlots{"open_slots", Metric::Level};
constexpr Metric kPeakSlots{"peak_slots", Metric::Peak};
constexpr Metric kRecentPeakSlots{"recent_peak_slots", Metric::Peak};
constexpr Metric kActive{"active"};  ///< With any slot open.
constexpr Metric kAlus{"alus", Metric::Level};
constexpr Metric kAluBusy{"alu_busy"};  ///< Summed over the ALUs.
constexpr Metric kBanks{"banks", Metric::Level};
constexpr Metric kMemoryBusy{"memory_busy"};  ///< Summed over the banks.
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
constexpr Metric kInProxy{"in_proxy"};  ///< The work that a GPU's proxy does one after another.
constexpr Metric kCopying{"copying"};   ///< Loading and storing: the mean over a call's channels.

}  // namespace metric
}  // namespace inflight
