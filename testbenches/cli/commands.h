#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/base/errors.h"
#include "models/presets/presets.h"
#include "testbenches/cosim/rtl_options.h"
#include "testbenches/system/from_flag.h"

// Each command's arguments, as typed.

namespace inflight {

/// The preset is applied first, then the files, and then the rest as it was typed.
struct SettingArguments {
  std::string preset{kDefaultPreset};
  std::vector<std::string> files;
  std::vector<std::string> assignments;

  /// A flag that stands for a setting.
  struct Shorthand {
    std::string flag;
    std::string key;
    std::string value;
    std::size_t assignments_before;  ///< Those after it on the command line win over it.
  };
  std::vector<Shorthand> shorthands;
};

struct SimulationArguments : SettingArguments {
  // Inputs, each of which only one command has a flag for.
  std::string trace;
  std::optional<std::string> jobs;
  std::optional<std::string> tensors;

  std::string seed = "1";
  bool exact = false;
  bool payload = false;
  bool counters = false;
  bool latencies = false;
  RtlOptions rtl;
  std::optional<std::string> pcap;
  std::optional<std::string> pcap_at;
  std::optional<std::string> timeline;
  std::optional<std::string> vcd;
  std::vector<std::string> watched;
  std::string sample = "1us";
  std::optional<std::string> follow;
  std::optional<std::string> out;
  bool json = false;
  bool confirm = false;
  std::vector<std::string> words;  ///< The whole command, from its name on.
};

struct RunArguments : SimulationArguments {
  std::string model;
  std::string algorithm = "auto";
  bool lists_calls = false;
};

struct CollectiveArguments : SimulationArguments {
  std::string kind;
  std::optional<std::string> smallest;
  std::optional<std::string> largest;
  std::int64_t factor = 2;
  std::string algorithm = "auto";
  std::optional<std::string> type;
  std::optional<std::string> operation;
  std::optional<int> root;
  std::optional<int> iterations;
  std::optional<int> warm_ups;
  std::optional<std::string> background;
  std::string background_load = "0.5";
  int background_level = 0;
};

struct PerftestArguments : SimulationArguments {
  std::string test;
  std::optional<std::string> size;
  bool all_sizes = false;
  std::optional<std::int64_t> iterations;
  std::optional<std::int64_t> tx_depth;
  std::optional<std::int64_t> queue_pairs;
  std::optional<std::int64_t> post_list;
  std::string connection = "RC";
  int service_level = 0;
  bool bidirectional = false;
  bool on_gpu = false;
  std::string gpu_side = "both";
};

struct TrafficArguments : SimulationArguments {
  std::string pattern;
  std::string load = "1";
  std::optional<std::string> duration;
  std::optional<std::string> warm_up;
  std::optional<std::string> size;
  std::optional<std::string> message;
  std::optional<std::string> window;
  std::optional<int> senders;
  int service_level = 0;
  std::vector<std::string> flows;
};

struct TraceArguments : SettingArguments {
  std::string path;   ///< Empty for `trace generate`.
  std::string model;  ///< Only for that.
  std::string seed = "1";
  bool is_info = false;  ///< The other two subcommands write `output`.
  std::string output;
  std::optional<std::string> to;
  bool json = false;
};

struct ConfigArguments : SettingArguments {
  bool json = false;
  bool reference = false;
};

struct AreaArguments : SettingArguments {
  bool json = false;
};

struct ReportArguments {
  std::string folder;
  std::optional<std::string> compare;
  std::optional<std::string> output;
};

/// What `sweep` and `size` share.
struct StudyArguments {
  std::vector<std::vector<std::string>> commands;  ///< What follows each "--".
  std::vector<std::string> for_every_command;
  std::string metric = "transfer";
  std::optional<int> seeds;
  std::optional<int> cores;
  std::optional<std::string> timeout;
  bool slurm = false;
  std::vector<std::string> sbatch_options;
  std::optional<std::string> out;
  bool json = false;
};

struct SweepArguments : StudyArguments {
  std::vector<std::string> varied;
  bool csv = false;
  bool own_gpus = false;
};

struct SizeArguments : StudyArguments {
  std::vector<std::string> minimized;
  std::string within = "1%";
  std::optional<std::string> target;
  bool sensitivity = false;
};

struct VerifyArguments {
  std::optional<std::string> block;
  std::optional<std::string> test;
  std::string seed = "1";
  int seeds = 1;
  RtlOptions rtl;
  std::optional<std::string> plan;
  std::optional<std::string> replay;
  std::vector<std::string> merged;
  bool ports = false;
  bool waves = false;
  std::optional<std::string> junit;
  std::optional<std::string> out;
  bool json = false;
};

ExitCode run_command(const RunArguments& arguments);
ExitCode collective_command(const CollectiveArguments& arguments);
ExitCode perftest_command(const PerftestArguments& arguments);
ExitCode traffic_command(const TrafficArguments& arguments);
ExitCode trace_command(const TraceArguments& arguments);
ExitCode config_command(const ConfigArguments& arguments);
ExitCode area_command(const AreaArguments& arguments);
ExitCode verify_command(const VerifyArguments& arguments);

ExitCode report_command(const ReportArguments& arguments);

namespace explore {
ExitCode sweep_command(const SweepArguments& arguments);
ExitCode size_command(const SizeArguments& arguments);
}  // namespace explore

/// Runs the command that the words ask for.
ExitCode parse_and_run(int argc, const char* const* argv);
/// `words` start with the command's name. Throws InputError.
SimulationArguments parse_simulating_command(const std::vector<std::string>& words);

/// Every key with its default and meaning, for --help.
std::string settings_help();

}  // namespace inflight
