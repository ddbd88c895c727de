#pragma once

#include <systemc>

/// The message types of the models' sc_report calls. The handler is left to the host.
namespace inflight::report_type {

/// A warning for each doubt about a fabric's settings, as it is built.
constexpr const char* kPlan = "/inflight/plan";
/// A warning for the first packet lost for each reason, and at SC_DEBUG a line for every one.
constexpr const char* kDrop = "/inflight/drop";
/// A warning for a PFC deadlock that the watchdog is left to break.
constexpr const char* kDeadlock = "/inflight/deadlock";
/// At SC_HIGH, a line for each fault as it comes.
constexpr const char* kFault = "/inflight/fault";

/// For a host that tells its user of these things in its own way.
inline void silence_warnings() {
  for (const char* type : {kPlan, kDrop, kDeadlock})
    sc_core::sc_report_handler::set_actions(type, sc_core::SC_WARNING, sc_core::SC_DO_NOTHING);
}

}  // namespace inflight::report_type
