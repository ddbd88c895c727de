#include <fmt/core.h>

#include <map>
#include <sstream>

#include "models/base/errors.h"
#include "models/topology/generator.h"
#include "tests/models/topology/fabrics.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"

namespace inflight::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr BitRate kGiga = 1'000'000'000;

// Two switches joined by two cables, with an HCA each. Ports have holes, and come unsorted.
constexpr const char* kCluster = R"(# Topology file
switchguid=0xa1(a1)
Switch	40 "S-00000000000000a1"		# "MF0;left:MQM8700/U1" enhanced port 0 lid 10 lmc 0
[31]	"S-00000000000000a2"[21]		# "right" lid 11 4xNDR
[3]	"H-00000000000000b0"[1](b1) 		# "gpu10 mlx5_0" lid 7 4xHDR
[32]	"S-00000000000000a2"[22]		# "right" lid 11 4xNDR

Switch	40 "S-00000000000000a2"		# "right" base port 0 lid 11 lmc 0
[5]	"H-00000000000000c0"[1](c1) 		# "gpu9 mlx5_0" lid 26 2xHDR
[21]	"S-00000000000000a1"[31]		# "MF0;left:MQM8700/U1" lid 10 4xNDR
[22]	"S-00000000000000a1"[32]		# "MF0;left:MQM8700/U1" lid 10 4xNDR

Ca	1 "H-00000000000000b0"		# "gpu10 mlx5_0"
[1](b1) 	"S-00000000000000a1"[3]		# lid 7 lmc 0 "MF0;left:MQM8700/U1" lid 10 4xHDR

Ca	1 "H-00000000000000c0"		# "gpu9 mlx5_0"
[1](c1) 	"S-00000000000000a2"[5]		# lid 26 lmc 0 "right" lid 11 2xHDR
)";

constexpr const char* kTables =
    R"(Unicast lids [0-26] of switch Lid 10 guid 0x00000000000000a1 ('MF0;left:MQM8700/U1'):
0x0007 003 # Channel Adapter portguid 0x00000000000000b1: 'gpu10 mlx5_0'
0x000a 000 # Switch portguid 0x00000000000000a1: 'MF0;left:MQM8700/U1'
0x001a 032 # Channel Adapter portguid 0x00000000000000c1: 'gpu9 mlx5_0'
26 lids dumped
Unicast lids [0-26] of switch Lid 11 guid 0x00000000000000a2 ('right'):
0x0007 021 # Channel Adapter portguid 0x00000000000000b1: 'gpu10 mlx5_0'
0x001a 005 # Channel Adapter portguid 0x00000000000000c1: 'gpu9 mlx5_0'
26 lids dumped
)";

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  EXPECT_THAT(text, Mentions(old));
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size())) {
    text.replace(at, old.size(), with);
  }
  return text;
}

std::string utf16(const std::string& text, bool is_little_endian) {
  std::string wide = is_little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char letter : text) {
    wide += is_little_endian ? std::string{letter, '\0'} : std::string{'\0', letter};
  }
  return wide;
}

/// The text as editors, terminals and other systems save it.
std::map<std::string, std::string> savings_of(const std::string& text) {
  return {{"CRLF", replaced(text, "\n", "\r\n")},
          {"CR", replaced(text, "\n", "\r")},
          {"byte order mark", "\ufeff" + text},
          {"UTF-16LE", utf16(replaced(text, "\n", "\r\n"), true)},
          {"UTF-16BE", utf16(text, false)},
          {"no final line end", text.substr(0, text.size() - 1)},
          {"padded", replaced(text, "\n", " \t\n\n  ")},
          {"coloured", "\x1b[1;32m" + replaced(text, "\n", "\x1b[0m\n\x1b[K")},
          {"no-break spaces", replaced(text, " ", "\u00a0")},
          {"with the prompt", "$ sudo ibnetdiscover\n" + text + "$ \n"}};
}

/// All that a topology holds, as text.
std::vector<std::string> listing(const Topology& topology) {
  std::vector<std::string> lines;
  for (const Topology::Device& device : topology.devices) {
    std::string line = fmt::format("{} lid {} guid {:x}: {}", device.name, device.lid, device.guid,
                                   join(cables_of(topology, device.name), " "));
    for (const Topology::Port& port : device.ports) line += fmt::format(" {}G", port.rate / kGiga);
    lines.push_back(line);
  }
  return lines;
}

/// The outputs that a packet takes, as "right.21".
std::vector<std::string> named_path(const Topology& topology, const Routes& routes, int from,
                                    int to) {
  std::vector<std::string> names;
  for (const auto& [index, port] : path_of(topology, routes, from, to)) {
    const Topology::Device& device = topology.devices[index];
    names.push_back(fmt::format("{}.{}", device.name, device.ports[port].number));
  }
  return names;
}

class ClusterFiles : public ::testing::Test {
 protected:
  Topology open(const std::string& path) {
    config_.file = path;
    config_.nodes = nodes_;
    warnings_.clear();
    return plan_topology(config_, {}, warnings_);
  }
  Topology read(const std::string& text) { return open(folder_.write("cluster.txt", text)); }
  Routes read_tables(const std::string& text) {
    return read_forwarding_tables(folder_.write("tables.txt", text), read(kCluster));
  }

  std::string cluster_error(const std::string& text) {
    return message_of<InputError>([&] { read(text); });
  }
  std::string tables_error(const std::string& text) {
    return message_of<InputError>([&] { read_tables(text); });
  }

  void expect_the_sample_tables(const std::string& text) {
    const Topology topology = read(kCluster);
    const Routes routes = read_tables(text);
    EXPECT_THAT(named_path(topology, routes, 0, 1),
                ElementsAre("right.21", "MF0_left_MQM8700_U1.3"));
    EXPECT_THAT(named_path(topology, routes, 1, 0),
                ElementsAre("MF0_left_MQM8700_U1.32", "right.5"));
    EXPECT_FALSE(routes.has_choices());
  }

  ScratchFolder folder_;
  TopologyConfig config_ = config_of("topology=file");
  std::int64_t nodes_ = kAuto;
  std::vector<std::string> warnings_;
};

TEST_F(ClusterFiles, KeepNamesLidsPortNumbersAndRates) {
  EXPECT_THAT(
      listing(read(kCluster)),
      ElementsAre("gpu9_mlx5_0 lid 26 guid c1: 1>right.5 100G",
                  "gpu10_mlx5_0 lid 7 guid b1: 1>MF0_left_MQM8700_U1.3 200G",
                  "MF0_left_MQM8700_U1 lid 10 guid a1: 3>gpu10_mlx5_0.1 31>right.21 32>right.22 "
                  "200G 400G 400G",
                  "right lid 11 guid a2: 5>gpu9_mlx5_0.1 21>MF0_left_MQM8700_U1.31 "
                  "22>MF0_left_MQM8700_U1.32 100G 400G 400G"));
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(ClusterFiles, ReadTheSameHoweverTheyWereSaved) {
  const std::vector<std::string> plain = listing(read(kCluster));
  for (const auto& [how, text] : savings_of(kCluster)) EXPECT_EQ(listing(read(text)), plain) << how;
  EXPECT_EQ(listing(read(replaced(kCluster, "\t", "    "))), plain);
  EXPECT_EQ(listing(read("Chassis 1 (guid 0xa0)\n" + replaced(kCluster, "[31]", "[31][ext 7]"))),
            plain);
  for (const auto& [how, text] : savings_of(kTables)) {
    SCOPED_TRACE(how);
    expect_the_sample_tables(text);
  }
}

TEST_F(ClusterFiles, ARateSurvivesATerminalsLineBreak) {
  const std::vector<std::string> plain = listing(read(kCluster));
  for (const char* broken : {" \n2xHDR", "\n 2xHDR", " 2\nxHDR", " 2xH\nDR"}) {
    EXPECT_EQ(listing(read(replaced(kCluster, " 2xHDR", broken))), plain) << broken;
    EXPECT_THAT(warnings_, IsEmpty());
  }
}

TEST_F(ClusterFiles, RatesAreNetOfCoding) {
  const std::map<std::string, double> gigabits{{"4xSDR", 8},    {"1xDDR", 4},     {"12xQDR", 96},
                                               {"4xFDR10", 40}, {"4xFDR", 54.55}, {"4xEDR", 100},
                                               {"1xHDR", 50},   {"2xNDR", 200},   {"4xXDR", 800}};
  for (const auto& [word, rate] : gigabits) {
    const Topology topology = read(replaced(kCluster, "2xHDR", word));
    EXPECT_NEAR(topology.devices[0].ports[0].rate, rate * kGiga, 0.01 * kGiga) << word;
  }
}

TEST_F(ClusterFiles, ADoubtfulRateOrLineIsReported) {
  EXPECT_EQ(read(replaced(kCluster, "2xHDR", "4x???")).devices[0].ports[0].rate, 0);
  EXPECT_THAT(warnings_, ElementsAre(Mentions("cluster.txt:9:", "1 cable", "link settings")));
  EXPECT_EQ(read(replaced(kCluster, "26 2xHDR", "26 4xHDR")).devices[0].ports[0].rate, 100 * kGiga);
  EXPECT_THAT(warnings_, ElementsAre(Mentions("cluster.txt:9:", "the lower applies")));
  read(replaced(kCluster, "# Topology file", "ibwarn: [1] mad_rpc: timeout"));
  EXPECT_THAT(warnings_, ElementsAre(Mentions("cluster.txt:1:", "skipped 1 line")));
}

TEST_F(ClusterFiles, ADescriptionCannotPassForALidOrARate) {
  const Topology topology = read(replaced(kCluster, "\"right\"", "\"lid 99 \"#2\" 4xSDR \""));
  EXPECT_EQ(topology.devices[device_named(topology, "lid_99_2_4xSDR")].lid, 11);
  EXPECT_EQ(topology.devices[0].lid, 26);
  EXPECT_EQ(topology.devices[0].ports[0].rate, 100 * kGiga);
}

TEST_F(ClusterFiles, EqualNamesAreToldApartByGuid) {
  const Topology topology = read(replaced(kCluster, "gpu10", "gpu9"));
  EXPECT_EQ(topology.devices[0].name, "gpu9_mlx5_0_H-00000000000000b0");
  EXPECT_EQ(topology.devices[1].name, "gpu9_mlx5_0_H-00000000000000c0");
}

TEST_F(ClusterFiles, EachAdapterPortIsAnHcaAndOtherDevicesAreLeftOut) {
  const Topology topology = read(R"(Switch 8 "sw"
[1] "host"[1]
[2] "host"[2]
[3] "an"[1]
[4] "router"[1]
[5] "sw"[5]
Hca 2 "host"
[1] "sw"[1]
[2] "sw"[2]
Ca 1 "an" # "Mellanox Technologies Aggregation Node"
[1] "sw"[3]
Rt 1 "router"
[1] "sw"[4]
)");
  EXPECT_THAT(cables_of(topology, "sw"), ElementsAre("1>host_port1.1", "2>host_port2.2"));
  EXPECT_THAT(warnings_, ElementsAre(Mentions("no width and speed"),
                                     Mentions("1 SHARP aggregation node"), Mentions("1 router")));
}

TEST_F(ClusterFiles, AJobMayUseSomeOfTheHcasButNotMore) {
  nodes_ = 1;
  const Topology topology = read(kCluster);
  EXPECT_THAT(describe_topology(config_, topology), Mentions("1 of 2 nodes", "2 switches"));
  nodes_ = 3;
  EXPECT_THAT(cluster_error(kCluster), Mentions("cluster.txt has 2 HCAs", "lower fabric.nodes"));
}

TEST_F(ClusterFiles, ABadTopologyNamesTheLineTheCauseAndTheRemedy) {
  const std::string good = kCluster;
  const auto with = [&](const std::string& old, const std::string& text) {
    return cluster_error(replaced(good, old, text));
  };
  EXPECT_THAT(cluster_error(good.substr(0, good.rfind("Ca\t"))),
              Mentions("cluster.txt:9:", "H-00000000000000c0", "does not describe", "; save"));
  EXPECT_THAT(cluster_error(good + good),
              Mentions("cluster.txt:20:", "already described on line 3", "; keep"));
  EXPECT_THAT(with("a2\"[22]", "a2\"[21]"), Mentions("cluster.txt:6:", "lead back", "; list"));
  EXPECT_THAT(with("[32]\t\"S", "[31]\t\"S"),
              Mentions("cluster.txt:6:", "already listed on line 4", "; save"));
  EXPECT_THAT(with("[3]\t\"H", "[300]\t\"H"), Mentions("cluster.txt:5:", "port 300", "; save"));
  EXPECT_THAT(with("c0\"[1]", "c0\""), Mentions("cluster.txt:9:", "no far end", "; save"));
  EXPECT_THAT(with("lid 26", "lid 7"), Mentions("cluster.txt:14:", "LID 7", "; run"));
  EXPECT_THAT(cluster_error(good.substr(good.find("[31]"))),
              Mentions("cluster.txt:1:", "before any", "; save"));
  EXPECT_THAT(cluster_error("CA 7 1 0xb1 4x HDR - SW 10 3 0xa1 ( 'gpu10' - 'left' )"),
              Mentions("cluster.txt:1:", "does not describe", "; save"));
  EXPECT_THAT(cluster_error("Switch 8 \"S-1\""), Mentions("cluster.txt:", "no cabled HCA"));
}

TEST_F(ClusterFiles, LinesAreCountedWhateverEndsThem) {
  for (const std::string end : {"\n", "\r\n", "\r", "\r\r\n"}) {
    EXPECT_THAT(cluster_error(replaced("\n\n# Three\n[1] \"S-1\"[1]\n", "\n", end)),
                Mentions("cluster.txt:4:"));
  }
}

TEST_F(ClusterFiles, AnotherKindOfFileIsRefused) {
  EXPECT_THAT(cluster_error(""), Mentions("cluster.txt:", "set fabric.file"));
  EXPECT_THAT(cluster_error(kTables), Mentions("cluster.txt:", "set fabric.file"));
  EXPECT_THAT(cluster_error({'P', 'K', '\x03', '\0'}), Mentions("not text", "unpack"));
  EXPECT_THAT(tables_error(kCluster), Mentions("tables.txt:", "set fabric.lfts"));
  EXPECT_THAT(message_of<InputError>([&] { open(folder_.path()); }), Mentions("is a folder"));
  EXPECT_THAT(message_of<InputError>([&] { open(folder_.path() / "absent"); }),
              Mentions("absent: cannot be opened", "fabric.file"));
}

TEST_F(ClusterFiles, TablesMayComeFromDumpFts) {
  expect_the_sample_tables(
      R"(Unicast lids [0x0-0x1a] of switch DR path slid 0; dlid 0; 0,1 guid 0x00000000000000a1 (l):
  Lid  Out   Destination
       Port     Info
0x0007 003 : (Channel Adapter portguid 0x00000000000000b1: 'gpu10 mlx5_0')
0x0008 255 : (path #2 - illegal port)
0x001a 032 : (Channel Adapter portguid 0x00000000000000c1: 'gpu9 mlx5_0')
2 valid lids dumped
Multicast mlids [0xc000-0xc3ff] of switch Lid 10 guid 0x00000000000000a1 (l):
0xc000      x   x
Unicast lids [0x0-0x1a] of switch Lid 11 guid 0x00000000000000a2 (right):
0x0007 021
0x001a 005
)");
}

TEST_F(ClusterFiles, BadTablesNameTheLineTheCauseAndTheRemedy) {
  const std::string good = kTables;
  const auto with = [&](const std::string& old, const std::string& text) {
    return tables_error(replaced(good, old, text));
  };
  EXPECT_THAT(with("00a2 (", "00a3 ("), Mentions("tables.txt:6:", "00a3", "the same cluster"));
  EXPECT_THAT(with("0x001a 032", "0x001a 033"),
              Mentions("tables.txt:4:", "port 33", "no cable", "the same cluster"));
  EXPECT_THAT(with("00c1:", "00d1:"), Mentions("tables.txt:4:", "LID 26", "the same time"));
  EXPECT_THAT(with("0x001a 032", "0x001a"), Mentions("tables.txt:4:", "a port", "; save"));
  EXPECT_THAT(with("0x000a 000", "0x0007 031 #\n0x000a 000"),
              Mentions("tables.txt:3:", "second port", "; keep"));
  EXPECT_THAT(tables_error(good + good), Mentions("tables.txt:10:", "on line 1", "; keep"));
  EXPECT_THAT(tables_error(good.substr(0, good.rfind("Unicast"))),
              Mentions("tables.txt:", "no table for right", "; save"));
  EXPECT_THAT(find_unreachable(read(kCluster), read_tables(replaced(good, "032", "255"))),
              Mentions("cannot reach gpu9_mlx5_0", "U1 has no route"));
}

TEST_F(ClusterFiles, EveryPairTakesOpenSmsOwnPath) {
  const std::string sample = capture_path("../fabrics/fat_tree_16");
  if (!std::filesystem::exists(sample + ".lfts")) GTEST_SKIP() << sample << ".lfts is absent";
  const Topology topology = open(sample + ".ibnetdiscover");
  ASSERT_EQ(topology.hcas, 16);
  ASSERT_EQ(topology.size(), 16 + 4 + 2);
  EXPECT_THAT(warnings_, IsEmpty());
  const Routes routes = read_forwarding_tables(sample + ".lfts", topology);

  // The reader goes by GUIDs and LIDs, so this goes by the names in the dump's comments.
  std::istringstream dump(read_file(sample + ".lfts"));
  int device = -1;
  int rows = 0;
  for (std::string line; std::getline(dump, line);) {
    const std::vector<std::string> quoted = split(line, "'");
    if (line.find("Unicast") == 0) device = device_named(topology, quoted[1]);
    if (line.find("Channel Adapter") == std::string::npos) continue;
    const int port = routes.port(device, device_named(topology, quoted[1]));
    EXPECT_EQ(topology.devices[device].ports.at(port).number, std::stoi(split(line, " ")[1]));
    ++rows;
  }
  EXPECT_EQ(rows, 6 * 16);
  EXPECT_EQ(find_unreachable(topology, routes), "");
  EXPECT_THAT(find_credit_loop(topology, routes, false), IsEmpty());

  const Routes own = route_topology(topology);
  for (int from = 0; from < 16; ++from) {
    for (int to = 0; to < 16; ++to) {
      EXPECT_EQ(path_of(topology, own, from, to).size(),
                path_of(topology, routes, from, to).size());
    }
  }
}

TEST(TopologySettings, FilesAreDeclaredAsPaths) {
  TopologyConfig config;
  Settings settings;
  config.declare(settings);
  settings.assign("fabric.file=My Cluster/Fabric.txt");
  EXPECT_EQ(config.file, "My Cluster/Fabric.txt");
  std::vector<std::string> paths;
  for (const Settings::Entry& entry : settings.entries()) {
    if (entry.allowed == "a path") paths.push_back(entry.spec.key);
  }
  EXPECT_THAT(paths, ElementsAre("fabric.file", "fabric.lfts"));
}

}  // namespace
}  // namespace inflight::testing
