// The spellings of units and settings that people really type.

#include "models/base/errors.h"
#include "models/base/settings_yaml.h"
#include "models/fabric/fabric_config.h"
#include "models/gpu/gpu_config.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

class Spellings : public ::testing::Test {
 protected:
  Spellings() {
    fabric_.declare(settings_);
    gpu_.declare(settings_);
  }

  std::string value_of(const std::string& assignment) {
    settings_.assign(assignment);
    return settings_.entry(assignment.substr(0, assignment.find('='))).text();
  }
  std::string refusal(const std::string& assignment) {
    return message_of<InputError>([&] { settings_.assign(assignment); });
  }

  FabricConfig fabric_;
  GpuConfig gpu_;
  Settings settings_;
};

TEST_F(Spellings, BitsOrBytesAreNeverGuessed) {
  for (const std::string size : {"128Kb", "128kb", "128 Kb"})
    EXPECT_THAT(refusal("switch.vl_buffer=" + size),
                Mentions("bits or bytes", "128kbit", "128kB", "128KiB"));
  EXPECT_THAT(refusal("sharp.buffer=4Mib"), Mentions("4Mibit", "4MiB"));
  EXPECT_THAT(refusal("sharp.alu.width=512b"), Mentions("512bit", "512B"));
  for (const std::string rate : {"450gb/s", "450GB/S", "450gbps", "450G"})
    EXPECT_THAT(refusal("node.nvlink.rate=" + rate),
                Mentions("bits or bytes", "450Gb/s", "450GB/s"));
  EXPECT_THAT(refusal("link.rate=50gb/s"), Mentions("50Gb/s", "50GB/s"));
  EXPECT_THAT(refusal("pcie.rate=64gbps"), Mentions("64Gb/s", "64GB/s"));
  EXPECT_THAT(message_of<InputError>([] { parse_message_size("64Mb"); }),
              Mentions("64Mbit", "64MiB"));
}

TEST_F(Spellings, WhatIsPlainIsRead) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sharp.alu.width=512bit", "64B"},
      {"switch.vl_buffer=1Mibit", "128KiB"},
      {"switch.vl_buffer=128 KiBytes", "128KiB"},
      {"node.nvlink.rate=450GB/s", "3600Gb/s"},
      {"node.nvlink.rate=450 gbytes/sec", "3600Gb/s"},
      {"link.rate=400gbps", "400Gb/s"},
      {"link.rate=0.8Tbit/s", "800Gb/s"},
      {"link.rate=400GbE", "400Gb/s"},
      {"link.rate=2xNDR", "200Gb/s"},
      {"link.rate=HDR100", "100Gb/s"},
      {"fabric.reroute_delay=5usec", "5us"},
      {"fabric.oversubscription=2:1", "2"},
      {"fabric.spine_oversubscription=3 : 2", "1.5"},
      {"switch.speedup=1.5x", "1.5"},
      {"fabric.failed_uplinks=1/8", "0.125"},
      {"fabric.failed_uplinks=25%", "0.25"},
      {"hca.dcqcn.rpg_min_dec_fac=40%", "40"},
      {"pcie.generation=Gen5", "5"},
      {"pcie.generation=PCIe Gen 4", "4"},
      {"pcie.generation=6.0", "6"},
      {"pcie.lanes=x8", "8"},
      {"fabric.topology=Fat-Tree", "fat_tree"},
      {"sharp.version=2", "v2"}};
  for (const auto& [assignment, value] : cases)
    EXPECT_EQ(value_of(assignment), value) << assignment;
}

TEST_F(Spellings, OneSettingsSpellingIsNotAnothers) {
  EXPECT_THAT(refusal("link.lanes=4x"), Mentions("'4x'", "whole number"));
  EXPECT_THAT(refusal("fabric.nodes=Gen5"), Mentions("not a number"));
  EXPECT_THAT(refusal("node.gpu=100"), Mentions("unknown value"));
  EXPECT_THAT(refusal("fabric.oversubscription=1:2"), Mentions("either way round", "2:1"));
  EXPECT_THAT(refusal("fabric.oversubscription=2:0"), Mentions("divides by 0"));
  EXPECT_THAT(refusal("fabric.oversubscription=2:1:1"), Mentions("fabric.oversubscription"));
}

TEST_F(Spellings, YamlKeepsARatioWhole) {
  load_settings_text(settings_,
                     "fabric:\n  oversubscription: 2:1\npcie: {generation: Gen4, lanes: x8}\n",
                     "own.yaml", Settings::Source::User);
  EXPECT_EQ(fabric_.shape.oversubscription, 2);
  EXPECT_EQ(fabric_.hca.pcie.generation, 4);
  EXPECT_EQ(fabric_.hca.pcie.lanes, 8);
}

}  // namespace
}  // namespace inflight::testing
