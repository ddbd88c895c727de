// Puts SimpleSwitch in the place of leaf0, in every command of inflight.

#include <inflight/program.h>

#include "simple_switch.h"

extern "C" int sc_main(int argc, char* argv[]) {
  inflight::Time latency = 0;
  inflight::Extensions extensions;
  extensions.declare_settings = [&latency](inflight::Settings& settings) {
    settings.add(latency, inflight::Unit::Duration,
                 {"simple.latency", "200ns", "0ns", "1ms", inflight::Origin::Assumed,
                  "From a packet's tail arriving at the simple switch until it may leave."});
  };
  extensions.policies.devices.use_switch("leaf0", [&latency](const inflight::DeviceSite& site) {
    return std::make_unique<SimpleSwitch>(site.device.name.c_str(), site, latency);
  });
  return inflight::run_command_line(argc, argv, extensions);
}
