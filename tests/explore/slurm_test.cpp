#include <arpa/inet.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <pwd.h>
#include <unistd.h>

#include <list>
#include <thread>

#include "models/base/text.h"
#include "testbenches/system/process.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

int free_port() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  EXPECT_TRUE(bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0);
  close(probe);
  return ntohs(address.sin_port);
}

template <class Condition>
bool eventually(Condition holds) {
  for (int tries = 0; tries < 600; ++tries) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return false;
}

/// A cluster of one node on loopback, with its own configuration, key and daemons.
class Slurm : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::string home = folder_.path();
    fs::permissions(home, fs::perms(0755));
    const std::string key = folder_.write("munge.key", std::string(64, 'k') + home);
    fs::permissions(key, fs::perms::owner_read);
    start({"munged", "--foreground", "--force", "--key-file=" + key, "--socket=" + home + "/munge",
           "--pid-file=" + home + "/munged.pid", "--seed-file=" + home + "/munged.seed"});
    ASSERT_TRUE(eventually([&] { return fs::exists(home + "/munge"); }));
    setenv("SLURM_CONF", folder_.write("slurm.conf", configuration()).c_str(), 1);
    start({"slurmctld", "-D"});
    start({"slurmd", "-D", "-N", "localhost"});
    ASSERT_TRUE(eventually([] {
      return trim(run_process({"sinfo", "-h", "-o", "%t"}).out) == "idle";
    })) << read_file(home + "/slurmctld.log")
        << read_file(home + "/slurmd.log");
  }

  void TearDown() override {
    if (daemons_.size() == 3) run_process({"scontrol", "shutdown"});
    daemons_.clear();
    unsetenv("SLURM_CONF");
  }

  std::string out(const std::string& name) const { return folder_.path() / name; }

 private:
  /// The daemon ends with the test, even if that crashes.
  void start(Strings words) {
    words[0] = "/usr/sbin/" + words[0];
    words.insert(words.begin(), {"setpriv", "--pdeathsig", "KILL"});
    daemons_.emplace_front(words[0], words);
  }

  std::string configuration() const {
    return fmt::format(R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={1}
SlurmdPort={2}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={3}
SlurmdUser={3}
AuthInfo=socket={0}/munge
StateSaveLocation={0}
SlurmdSpoolDir={0}
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
SlurmctldLogFile={0}/slurmctld.log
SlurmdLogFile={0}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES
)",
                       folder_.path().string(), free_port(), free_port(),
                       getpwuid(getuid())->pw_name);
  }

  ScratchFolder folder_;
  std::list<Process> daemons_;
};

TEST_F(Slurm, GivesTheSameResultsAsLocalCoresEvenAfterAKill) {
  const Strings rest = split(
      "--json --seeds 2 --vary switch.vl_buffer=64B,16KiB,128KiB -- traffic uniform --duration "
      "50us",
      " ");
  const auto sweep = [&](Strings words) {
    words.insert(words.begin(), {built_path("bin/inflight"), "sweep"});
    words.insert(words.end(), rest.begin(), rest.end());
    return words;
  };
  const Result local(run_process(sweep({})).out);
  EXPECT_GT(local["/points/2/ci95_ns"], 0);

  const std::string awkward = out("it's 100%a $HOME");
  const Finished fresh = run_process(sweep({"--slurm", "--out", awkward}));
  ASSERT_EQ(fresh.code, 0) << fresh.err;
  EXPECT_THAT(fresh.err, Mentions("has 3 tasks", "has 2 tasks"));
  EXPECT_EQ(Result(fresh.out).without_host(), local.without_host());

  // The tasks of a killed sweep go on, and the next one takes their results.
  const Strings killed = sweep({"--slurm", "--sbatch=--begin=now+2", "--out", out("killed")});
  {
    const Process process(killed[0], killed);
    ASSERT_TRUE(eventually([] { return !run_process({"squeue", "-h"}).out.empty(); }));
  }
  const Finished resumed = run_process(killed);
  EXPECT_THAT(resumed.err, HasSubstr("earlier sweep"));
  EXPECT_EQ(Result(resumed.out)["/host/runs_reused"], 2);
  EXPECT_EQ(Result(resumed.out).without_host(), local.without_host());

  const Finished refused =
      run_process(sweep({"--slurm", "--sbatch=--partition=none", "--out", out("refused")}));
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, Mentions("sbatch failed", "partition"));

  const Strings held = sweep({"--slurm", "--sbatch=--hold", "--out", out("cancelled")});
  Process cancelled(held[0], held);
  ASSERT_TRUE(eventually([] { return !run_process({"squeue", "-h"}).out.empty(); }));
  run_process({"scancel", "--partition=all"});
  const Process::Ending ending = cancelled.wait();
  EXPECT_EQ(ending.exit_code, 1);
  EXPECT_THAT(ending.errors, HasSubstr("left no result"));
}

TEST(NoSlurm, IsSaidWithTheRemedy) {
  const Finished run =
      run_process({"env", "PATH=/nowhere", built_path("bin/inflight"), "sweep", "--slurm", "--vary",
                   "link.length=1m", "--", "perftest", "write_lat"});
  EXPECT_EQ(run.code, 2);
  EXPECT_THAT(run.err, Mentions("squeue cannot be started", "leave --slurm out"));
}

}  // namespace
}  // namespace inflight::testing
