// What `report` refuses, and where it writes.

#include "tests/report/html_reports.h"

namespace inflight::testing {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

class ReportInput : public Reports {
 protected:
  std::string refusal(const std::string& arguments) const {
    const Finished finished = run_inflight("report " + arguments);
    EXPECT_EQ(finished.code, 2) << arguments;
    EXPECT_EQ(finished.out, "");
    EXPECT_FALSE(fs::exists(run_ + "/report.html"));
    return finished.err;
  }

  std::string refusal_of(const std::string& file, const std::string& contents) const {
    scratch_.write("a/" + file, contents);
    std::string message = refusal(run_);
    EXPECT_THAT(message, Mentions(run_ + "/" + file));
    return message;
  }

  const std::string run_ = folder("a");
  const Result result_ = record("a", "perftest write_bw -n 5 OUT");
};

TEST_F(ReportInput, OnlyAnOutputFolderIsTaken) {
  EXPECT_THAT(refusal(folder("absent")), Mentions(folder("absent"), "no such folder", "--out"));
  EXPECT_THAT(refusal(run_ + "/result.json"), Mentions("is a file, not a folder", "--out"));
  EXPECT_THAT(refusal(folder("")), Mentions("holds no result.json", "--out"));
  EXPECT_THAT(refusal(run_ + " --compare " + folder("absent")),
              Mentions("--compare", folder("absent"), "no such folder"));
}

TEST_F(ReportInput, ADamagedOrForeignResultIsRefused) {
  const std::string whole = read_file(run_ + "/result.json");
  const auto of = [&](const std::string& contents) { return refusal_of("result.json", contents); };
  EXPECT_THAT(of(whole.substr(0, whole.size() / 2)), Mentions("cut short", "again with --out"));
  EXPECT_THAT(of(""), Mentions("cut short"));
  EXPECT_THAT(of("{\n\n<html>"), Mentions("not JSON at line 3"));
  EXPECT_THAT(of(whole + whole), Mentions("not JSON"));
  EXPECT_THAT(of(std::string(100000, '[')), Mentions("not JSON"));
  EXPECT_THAT(of("[1]"), Mentions("no schema number"));
  EXPECT_THAT(of(R"({"schema": 2})"), Mentions("schema 2", "newer inflight"));
  EXPECT_THAT(of(run_inflight("config --json").out), Mentions("not the result of a simulation"));
  EXPECT_THAT(of(boost::replace_all_copy(whole, "\"time_ns\"", "\"time\"")),
              Mentions("is missing"));
  EXPECT_THAT(of(R"({"schema": 1, "command": "sweep", "vary": [], "points": [], "pareto": [0]})"),
              Mentions("is missing"));
}

TEST_F(ReportInput, ADamagedHistoryIsRefusedAndAnAbsentOneIsNot) {
  json::value history = Result(read_file(run_ + "/history.json")).at("");
  history.at("links").at(0).at("to") = 1000;
  EXPECT_THAT(refusal_of("history.json", json::serialize(history)), Mentions("again with --out"));
  EXPECT_THAT(refusal_of("history.json", "{"), Mentions("cut short"));
  fs::remove(run_ + "/history.json");
  EXPECT_THAT(show_report(report("a")).section("fabric"), Mentions("no history.json"));
}

TEST_F(ReportInput, OnlyLikeIsComparedWithLike) {
  const std::string writes = " OUT -- perftest write_bw -n 5";
  record("sweep", "sweep --vary link.mtu=2KiB,4KiB" + writes);
  record("size", "size --minimize link.mtu=2KiB,4KiB" + writes);
  record("keys", "sweep --vary link.mtu=2KiB --vary link.length=5m" + writes);
  record("tail", "sweep --vary link.mtu=2KiB --metric p99" + writes);
  record("timed", "sweep --vary link.mtu=2KiB OUT -- traffic uniform --duration 10us");
  const auto against = [&](const char* other) {
    return refusal(folder("sweep") + " --compare " + folder(other));
  };
  EXPECT_THAT(refusal(run_ + " --compare " + folder("sweep")),
              Mentions(folder("sweep/result.json") + " holds a sweep", "two runs, two sweeps"));
  EXPECT_THAT(against("a"), Mentions(folder("a/result.json") + " holds a single run"));
  EXPECT_THAT(against("size"), Mentions("holds a size search"));
  EXPECT_THAT(against("keys"), Mentions("varies link.length and link.mtu", "the same keys"));
  EXPECT_THAT(against("tail"), Mentions("measures transfer time", "measures p99", "--metric"));
  EXPECT_THAT(against("timed"), Mentions("measures time per MiB"));

  scratch_.write("keys/result.json", boost::replace_all_copy(read_file(folder("sweep/result.json")),
                                                             "\"config\"", "\"gone\""));
  EXPECT_THAT(against("keys"), Mentions(folder("keys/result.json"), "is missing"));
  EXPECT_FALSE(fs::exists(folder("sweep/report.html")));
}

TEST_F(ReportInput, TheOutputGoesWhereToldButNeverOverItsInput) {
  EXPECT_THAT(refusal(run_ + " -o " + run_ + "/../a/result.json"),
              Mentions("would overwrite", "read for the report"));
  EXPECT_THAT(refusal(run_ + " -o " + run_), Mentions("not a regular file"));
  EXPECT_THAT(refusal(run_ + " -o " + run_ + "/counters.json/x.html"),
              Mentions("-o", "cannot write"));
  const std::string elsewhere = folder("new/x.html");
  EXPECT_EQ(run_inflight("report " + run_ + " -o " + elsewhere).out, elsewhere + "\n");
  EXPECT_TRUE(read_file(elsewhere) == report("a"));
}

}  // namespace
}  // namespace inflight::testing
