#include "models/sharp/sharp_config.h"

#include <fmt/core.h>

#include "models/base/settings.h"
#include "models/sharp/alu_pool.h"

namespace inflight {

SharpConfig::SharpConfig() { apply_defaults(*this); }

void SharpConfig::declare(Settings& settings) {
  settings.add_idle_rules("sharp", needs(Feature::Switches) | needs(Feature::Sharp) |
                                       needs(Feature::Collectives) | needs(Feature::Hardware));
  settings.add(version, {"v2", "v3", "v4"},
               {"sharp.version", "v3", "", "", Origin::Published,
                "v2: 63 trees of each kind in a subnet, and one streaming tree on a switch. v3 and "
                "v4: 511, and one on a port."});
  settings.add(offloads, {"nccl", "all"},
               {"sharp.offloads", "nccl", "", "", Origin::Published,
                "nccl: only the types and operators that NCCL's plugin offloads on that version. "
                "all: every one.",
                needs(Feature::InfinibandTiming)});
  settings.add(job_quota,
               {"sharp.job_quota", "1", "0.001", "1", Origin::Scenario,
                "Share of each switch's slots and outstanding operations that one job may hold."});
  settings.add(radix, Unit::Count,
               {"sharp.radix", "254", "1", "254", Origin::Assumed,
                "Most children that a tree has in one switch."});
  settings.add(alu.placement, {"pooled", "per_port"},
               {"sharp.alu.placement", "pooled", "", "", Origin::Assumed,
                "Whether any ALU serves any port, or each port has one of its own."});
  settings.add(
      alu.count, Unit::Count,
      {"sharp.alu.count", "64", "1", "4096", Origin::Assumed, "ALUs in each switch's pool.",
       idle_if([this](auto&) { return alu.placement != "pooled"; }, "each port has one ALU",
               Feature::AluOptions)});
  settings.add(alu.width, Unit::Size,
               {"sharp.alu.width", "64B", "1B", "4KiB", Origin::Assumed,
                "Bytes of sums that an ALU adds to in one beat."});
  settings.add(alu.clock, Unit::Clock,
               {"sharp.alu.clock", "1GHz", "10MHz", "10GHz", Origin::Assumed,
                "Clock of the ALUs and their memory.", needs(Feature::InfinibandTiming)});
  settings.add(alu.depth, Unit::Count,
               {"sharp.alu.depth", "8", "1", "10000", Origin::Assumed,
                "Cycles from an ALU taking an operand to the sum being stored."});
  settings.add_text(alu.cycles, "TYPE:CYCLES,... or none",
                    [](const std::string& text) { parse_beat_cycles(text); },
                    {"sharp.alu.cycles", "none", "", "", Origin::Assumed,
                     "Types of sum whose beat takes more than one cycle, as in fp64:2.",
                     needs(Feature::InfinibandTiming)});
  settings.add(buffer, Unit::Size,
               {"sharp.buffer", "4MiB", "64B", "1GiB", Origin::Assumed,
                "Aggregation memory of each switch, split evenly among its streaming trees.",
                needs(Feature::StreamingTree)});
  settings.add(slots, Unit::Count,
               {"sharp.slots", "auto", "1", "4194304", Origin::Assumed,
                "Packets that a switch can have in reduction at once, split likewise. auto: one "
                "for each MTU of the buffer.",
                needs(Feature::StreamingTree)});
  settings.add(memory.banks, Unit::Count,
               {"sharp.memory.banks", "32", "1", "4096", Origin::Assumed,
                "Banks of aggregation memory. A slot lies in one, and slots take them in turn."});
  settings.add(memory.word, Unit::Size,
               {"sharp.memory.word", "256B", "1B", "32KiB", Origin::Assumed,
                "Bytes that a bank reads or writes in a cycle."});
  settings.add(memory.ports, Unit::Count,
               {"sharp.memory.ports", "1", "1", "2", Origin::Assumed,
                "With 2, a read-modify-write takes one cycle of its bank instead of two."});
  settings.add(memory.fanout, Unit::Count,
               {"sharp.memory.fanout", "8", "1", "254", Origin::Assumed,
                "Children that one read of a result serves.", needs(Feature::InfinibandTiming)});
  settings.add(low_latency.threshold, Unit::Size,
               {"sharp.llt.threshold", "16KiB", "0B", "1GiB", Origin::Published,
                "A call with less than this for each rail takes the low-latency tree, and any "
                "other the streaming tree."});
  settings.add_power_of_two(low_latency.payload, Unit::Size,
                            {"sharp.llt.payload", "1KiB", "16B", "4KiB", Origin::Published,
                             "Largest payload of one low-latency operation, and at most link.mtu.",
                             needs(Feature::LowLatencyTree)});
  settings.add(
      low_latency.operations, Unit::Count,
      {"sharp.llt.operations", "768", "1", "1048576", Origin::Assumed,
       "Outstanding low-latency operations (OSTs) of a switch, each with a buffer of its own.",
       needs(Feature::LowLatencyTree)});
  settings.add(low_latency.group_operations, Unit::Count,
               {"sharp.llt.group_operations", "8", "1", "65536", Origin::Published,
                "Those that each low-latency tree is granted.", needs(Feature::LowLatencyTree)});
  settings.add(host.call_time, Unit::Duration,
               {"sharp.host.call_time", "5900ns", "0ns", "1ms", Origin::Fitted,
                "What the host's software, such as Open MPI with HCOLL, adds to each call of "
                "--algo sharp_host.",
                needs(Feature::HostLibrary)});
  settings.add(host.operation_time, Unit::Duration,
               {"sharp.host.operation_time", "710ns", "0ns", "1ms", Origin::Fitted,
                "CPU time for each operation of that call: one for each sharp.llt.payload on "
                "a low-latency tree.",
                needs(Feature::HostLibrary)});
  settings.add(header, Unit::Size,
               {"sharp.header", "16B", "0B", "256B", Origin::Assumed,
                "Aggregation header in each contribution and result."});
  settings.add(accumulator, {"element", "fp16", "fp32", "fp64"},
               {"sharp.accumulator", "element", "", "", Origin::Assumed,
                "What narrower floats are added in. A wide sum takes that much more of the ALUs, "
                "of the buffer and of its bandwidth.",
                needs(Feature::InfinibandTiming) | needs(Feature::WideSums)});
  settings.add(
      partial_sums, {"element", "accumulator"},
      {"sharp.partial_sums", "element", "", "", Origin::Assumed,
       "The precision that goes up from one switch to the next. A wide one takes more packets.",
       needs(Feature::WideSums) | needs(Feature::SeveralSwitches) |
           idle_if([this](auto&) { return accumulator == "element"; },
                   "sharp.accumulator is element", Feature::AluOptions)});
  settings.add(
      order, {"arrival", "fixed"},
      {"sharp.order", "arrival", "", "", Origin::Published,
       "fixed is reproducible: a contribution waits for those of the children before it."});
  settings.add(rules.flush_subnormals,
               {"sharp.flush_subnormals", "false", "", "", Origin::Assumed,
                "Whether the ALUs take and give subnormals as zero.", needs(Feature::Payload)});
  settings.add(rules.saturate_fp8, {"sharp.saturate_fp8", "true", "", "", Origin::Assumed,
                                    "Whether an fp8 result that is out of range becomes the "
                                    "largest value, or NaN or infinity.",
                                    needs(Feature::Payload)});
}

DataType SharpConfig::accumulator_type(DataType type, ReduceOp op) const {
  if (accumulator == "element" || op > ReduceOp::Avg || !is_float(type)) return type;
  const DataType wide = parse_data_type(accumulator);
  return size_of(wide) > size_of(type) ? wide : type;
}

DataType SharpConfig::partial_type(DataType type, ReduceOp op) const {
  return partial_sums == "element" ? type : accumulator_type(type, op);
}

std::string SharpConfig::refusal(DataType type, ReduceOp op) const {
  if (offloads == "all") return "";
  const bool from_v3 = type == DataType::Bf16 || type == DataType::Int8 || type == DataType::Uint8;
  const bool has_type = from_v3 ? version != "v2" : type == DataType::Fp16 || size_of(type) >= 4;
  // An average reaches the switches as a sum.
  const bool has_op =
      op == ReduceOp::Sum || op == ReduceOp::Avg || op == ReduceOp::Min || op == ReduceOp::Max;
  if (has_type && has_op) return "";
  return fmt::format("NCCL does not offload {} to SHARP {} (sharp.offloads=all would)",
                     has_type ? name_of(op) : name_of(type), version);
}

}  // namespace inflight
