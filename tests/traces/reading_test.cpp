#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <random>

#include "models/base/errors.h"
#include "models/base/input_file.h"
#include "models/base/line_reader.h"
#include "models/base/settings_yaml.h"
#include "models/base/text_width.h"
#include "tests/support/checks.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

template <class Compressor>
std::string packed_by(const std::string& text) {
  std::string packed;
  {
    boost::iostreams::filtering_ostream out;
    out.push(Compressor());
    out.push(boost::iostreams::back_inserter(packed));
    out << text;
  }
  return packed;
}

constexpr auto gzipped = packed_by<boost::iostreams::gzip_compressor>;
constexpr auto zstd_packed = packed_by<boost::iostreams::zstd_compressor>;

std::string utf16(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\ufeff" + text) {
    for (const bool high : {big_endian, !big_endian}) {
      bytes += static_cast<char>(high ? unit >> 8 : unit);
    }
  }
  return bytes;
}

std::string text_in(const std::string& bytes) {
  const ScratchFolder folder;
  std::string text;
  for (InputFile file(folder.write("file", bytes)); !file.chunk().empty(); file.advance()) {
    text += file.chunk();
  }
  return text;
}

std::string one_call(const CallSpec& spec = {}, bool old_style = false) {
  Recorder gpu;
  gpu.old_style = old_style;
  gpu.compute(100);
  gpu.call(50, spec);
  gpu.wait();
  gpu.compute(100);
  return gpu.text();
}

std::string refusal(const std::string& text) {
  return message_of<InputError>([&] { load_text(text); });
}

TEST(Reading, BothGenerationsGiveTheCallWhateverItsKernelIsNamed) {
  for (const bool old_style : {false, true}) {
    const Trace trace = load_text(one_call({"_reduce_scatter_base", 4096}, old_style));
    ASSERT_EQ(trace.workload.collectives.size(), 1U);
    const Collective& collective = trace.workload.collectives[0];
    EXPECT_EQ(collective.kind, CollectiveKind::ReduceScatter);
    EXPECT_EQ(collective.bytes, 16384);
    EXPECT_EQ(collective.captured, 50 * kMicrosecond);
    EXPECT_EQ(trace.summary.ranks[0].kernels, 3);
    EXPECT_EQ(assumed(trace.summary, "group is not recorded"), 1);
  }
}

TEST(Reading, SizesHave64Bits) {
  CallSpec spec{"allreduce", std::int64_t{1} << 33};
  spec.type = "BFloat16";
  const Collective collective = load_text(one_call(spec)).workload.collectives.at(0);
  EXPECT_EQ(collective.bytes, 16 * kGiB);
  EXPECT_EQ(collective.type, DataType::Bf16);
}

TEST(Reading, CompressionAndByteOrderMarksAreFoundByContent) {
  const std::string text = one_call();
  const Time step = evaluate(load_text(text).workload, as_captured);
  for (const std::string& form :
       {gzipped(text), zstd_packed(text), utf16({text.begin(), text.end()}, false),
        "\xef\xbb\xbf" + text, gzipped("\xef\xbb\xbf" + text),
        gzipped(text.substr(0, 300)) + gzipped(text.substr(300)), replaced(text, "\n", "\r\n")}) {
    EXPECT_EQ(evaluate(load_text(form).workload, as_captured), step);
  }
}

TEST(InputFile, CompressedPiecesOfAnySizeAreJoinedAndACutIsNoticed) {
  std::mt19937 random(1);
  for (const std::size_t size : {1, 16, 65'519, 65'520, 65'536, 65'537, 131'072, 300'000}) {
    // Random bytes are stored as they are, and few letters are compressed.
    for (const unsigned letters : {4, 256}) {
      std::string text(size, 0);
      for (char& letter : text) letter = static_cast<char>('a' + random() % letters);
      for (const auto pack : {gzipped, zstd_packed}) {
        const std::string packed = pack(text);
        ASSERT_TRUE(text_in(packed) == text) << size;
        ASSERT_TRUE(text_in(join({packed, pack(""), packed}, "")) == text + text) << size;
        for (std::size_t cut = 1; cut < packed.size() - 4; cut += cut < 40 ? 1 : cut) {
          // Boost may end with an empty frame, and without it the file is still whole.
          if (packed.compare(packed.size() - cut, 4, "\x28\xb5\x2f\xfd") == 0) continue;
          ASSERT_THAT(
              message_of<InputError>([&] { text_in(packed.substr(0, packed.size() - cut)); }),
              Mentions("truncated"))
              << size << " less " << cut << " of " << packed.size();
        }
      }
    }
  }
}

TEST(InputFile, AWrongGzipChecksumIsNoticed) {
  std::string packed = gzipped(std::string(200'000, 'x'));
  packed[packed.size() - 8] ^= 1;
  EXPECT_THAT(message_of<InputError>([&] { text_in(packed); }), Mentions("gzip", "damaged"));
}

TEST(InputFile, BytesWithoutAMarkPassUnchanged) {
  std::mt19937 random(1);
  std::string bytes = "\x80\x02";
  while (bytes.size() < 200'000) bytes += static_cast<char>(random());
  EXPECT_TRUE(text_in(bytes) == bytes);
  EXPECT_TRUE(text_in(gzipped(bytes)) == bytes);
  EXPECT_EQ(text_in(std::string("\xff\xfe\0\0\xb5\0\0\0", 8)), "\u00b5");
}

TEST(InputFile, YamlIsReadAsTracesAre) {
  const ScratchFolder folder;
  for (const std::string& bytes : {gzipped("a: 1 \u00b5s\n"), zstd_packed("\ufeffa: 1 \u00b5s\r"),
                                   utf16(u"a:\u00a01 \u00b5s\r\n", true)})
    EXPECT_EQ(read_yaml_file(folder.write("file", bytes), "--config"), "a: 1 \u00b5s\n");
}

TEST(Text, ItsWidthIsInColumnsHoweverItIsComposed) {
  EXPECT_EQ(display_width("caf\u00e9 1"), 6U);
  EXPECT_EQ(display_width("cafe\u0301 1"), 6U);
  EXPECT_EQ(display_width("\u65e5\u672c"), 4U);
}

TEST(LineReader, CountsLinesWhateverTheyEndIn) {
  const ScratchFolder folder;
  InputFile file(folder.write("file", "1\r\r\n2\r\r4\r\n\n6"));
  for (LineReader lines(file); const auto line = lines.next();)
    EXPECT_EQ(line->empty() ? "5" : *line, std::to_string(lines.number()));
}

TEST(InputFile, Utf16BecomesUtf8WhereverAChunkEnds) {
  for (const bool big_endian : {false, true}) {
    for (std::size_t size = 32'763; size < 32'769; ++size) {
      const std::string bytes = utf16(std::u16string(size, 'x') + u"\u00b5\U0001f600", big_endian);
      const std::string text = std::string(size, 'x') + "\u00b5\U0001f600";
      ASSERT_TRUE(text_in(bytes) == text) << size;
      ASSERT_TRUE(text_in(zstd_packed(bytes)) == text) << size;
      ASSERT_THAT(message_of<InputError>([&] { text_in(bytes.substr(0, bytes.size() - 1)); }),
                  Mentions("UTF-16", "truncated"));
    }
  }
}

TEST(Reading, EpochTimestampsKeepTheirNanosecondsWhereverAChunkEnds) {
  const std::string events =
      R"("traceEvents": [{"ph": "X", "cat": "kernel", "name": "gemm", "tid": 7, )"
      R"("ts": 1700000000000000.001, "dur": 1.5e1}, {"ph": "X", "cat": "kernel", "tid": 7, )"
      R"("name": "NCCLKernel", "ts": 1700000000000020.004, "dur": 0.002, "args": )"
      R"({"Collective name": "allreduce", "dtype": "Float", "In msg nelems": 123456}}]})";
  for (std::size_t split = 0; split < events.size(); ++split) {
    const Trace trace = load_text("{" + std::string(65535 - split, ' ') + events);
    ASSERT_EQ(trace.summary.ranks[0].span, 20'005 * kNanosecond) << split;
    ASSERT_EQ(evaluate(trace.workload, as_captured), 20'005 * kNanosecond) << split;
    ASSERT_EQ(trace.workload.collectives.at(0).bytes, 4 * 123456) << split;
  }
}

TEST(Reading, EveryTruncationIsRefusedWithItsPlace) {
  const std::string text = one_call();
  for (std::size_t size = 1; size < text.size(); size += 37) {
    ASSERT_THAT(refusal(text.substr(0, size)),
                Mentions("trace.json", "truncated", fmt::format("byte {}", size)));
  }
  const std::string packed = gzipped(text);
  for (std::size_t size = 2; size < packed.size(); ++size) {
    ASSERT_THAT(refusal(packed.substr(0, size)), Mentions("trace.json", "truncated")) << size;
  }
}

TEST(Reading, OtherFilesAreRefusedForWhatTheyAre) {
  EXPECT_THAT(refusal(""), Mentions("trace.json", "empty"));
  EXPECT_THAT(refusal("Dear diary"), Mentions("any known format", "kineto"));
  EXPECT_THAT(refusal("{}"), Mentions("traceEvents"));
  EXPECT_THAT(refusal("\x28\xb5\x2f\xfd"), Mentions("zstd"));
  EXPECT_THAT(refusal(one_call() + one_call()), Mentions("more follows"));
  EXPECT_THAT(refusal(R"({"traceEvents": []})"), Mentions("no communication"));
  EXPECT_THAT(refusal(R"({"traceEvents": 3})"), Mentions("a list was expected"));
  EXPECT_THAT(refusal("{\n\"traceEvents\": [oops]}"), Mentions("line 2, byte 18", "JSON"));
  EXPECT_THAT(refusal(R"({"traceEvents": )" + std::string(100'000, '[')), Mentions("deep"));
  EXPECT_THAT(message_of<InputError>([] { summarize_trace("no/such.json"); }),
              Mentions("no/such.json", "cannot be opened"));
}

TEST(Reading, ImpossibleValuesAreRefused) {
  const std::string text = one_call();
  EXPECT_THAT(refusal(replaced(text, "\"dur\": 50", "\"dur\": -50")), Mentions("line", "'dur'"));
  EXPECT_THAT(refusal(replaced(text, "\"dur\": 50", "\"dur\": 1e300")), Mentions("'dur'"));
  EXPECT_THAT(refusal(replaced(text, "1700000000000012", "0")), Mentions("a day apart"));
  EXPECT_THAT(refusal(replaced(text, "1024", "-1024")), Mentions("In msg nelems", "-1024"));
  EXPECT_THAT(refusal(replaced(text, "1024", "99999999999999999999")), Mentions("In msg nelems"));
  EXPECT_THAT(refusal(replaced(text, "Float", "Quaternion")), Mentions("Quaternion"));
  EXPECT_THAT(refusal(replaced(text, "\"rank\": 0", "\"rank\": 2")), Mentions("world size is 2"));
  EXPECT_THAT(refusal(one_call({"allreduce_sparse"})), Mentions("sparse", "not modelled"));
  EXPECT_THAT(refusal(one_call({"shuffle"})), Mentions("'shuffle'", "not modelled"));
}

TEST(Reading, AFileWithoutShapesSaysHowToCaptureAgain) {
  EXPECT_THAT(refusal(replaced(one_call({}, true), "Input Dims", "Other")),
              Mentions("record_shapes=True"));
}

TEST(Reading, ACallCountsOnceWhenItsLaunchIsMissing) {
  const Trace trace = load_text(replaced(one_call(), "cuda_runtime", "removed"));
  EXPECT_EQ(trace.summary.ranks[0].collectives.at("all_reduce").count, 1);
  EXPECT_EQ(trace.workload.collectives.size(), 1U);
}

TEST(Reading, AnyValueInAnyPlaceGivesASoundWorkloadOrAMessage) {
  const std::string text =
      one_call({"all_to_all", 1024,
                R"("In split size": "[1, 3]", "Group size": 2, "Process Group Ranks": "[0, 1]")"});
  std::vector<std::size_t> values;
  for (std::size_t at = 0; (at = text.find("\": ", at)) != std::string::npos;) {
    values.push_back(at += 3);
  }
  for (const std::size_t at : values) {
    for (const std::string junk : {"null", "-1", "0", "7", "9223372036854775807", "0.5", "\"\"",
                                   "\"[5, -1]\"", "[[]]", "{}"}) {
      // The old value stays, under a key that nothing reads.
      const std::string changed = text.substr(0, at) + junk + ", \"x\": " + text.substr(at);
      Workload workload;
      try {
        workload = load_text(changed).workload;
      } catch (const InputError& error) {
        ASSERT_THAT(error.what(), Mentions("trace.json"));
        continue;
      }
      ASSERT_NO_THROW(check_workload(workload)) << changed;
    }
  }
}

TEST(Folder, UnrelatedFilesAreSkippedAndBrokenTracesAreNot) {
  const ScratchFolder folder;
  folder.write("a.json", one_call());
  folder.write("b", gzipped(replaced(one_call(), "\"rank\": 0", "\"rank\": 1")));
  folder.write("README", "A capture.");
  folder.write("._a.json", "junk");
  folder.write("config.json", R"({"layers": 3})");
  std::vector<double> progress;
  const Trace trace =
      load_trace(folder.path(), {std::nullopt, [&](double share) { progress.push_back(share); }});
  EXPECT_EQ(trace.workload.programs.size(), 2U);
  EXPECT_EQ(assumed(trace.summary, "skipped"), 1);
  EXPECT_TRUE(std::is_sorted(progress.begin(), progress.end()));
  EXPECT_EQ(progress.back(), 1.0);

  const auto error = [&] {
    return message_of<InputError>([&] { summarize_trace(folder.path()); });
  };
  folder.write("c.json", "");
  EXPECT_THAT(error(), Mentions("c.json", "empty"));
  folder.write("c.json", one_call());
  EXPECT_THAT(error(), Mentions("a.json", "c.json", "both rank 0"));
}

TEST(Folder, RanksComeFromNamesWhereFilesDoNotSay) {
  const ScratchFolder folder;
  const std::string text = replaced(one_call(), "distributedInfo", "other");
  folder.write("job7_rank-1.1694128201.pt.trace.json", text);
  folder.write("job7_trace_0.json", text);
  const Trace trace = load_trace(folder.path());
  EXPECT_EQ(trace.summary.world_size, 2);
  EXPECT_THAT(trace.summary.ranks.at(1).file, Mentions("rank-1"));
  EXPECT_EQ(assumed(trace.summary, "rank in its name"), 2);
  folder.write("nameless.json", text);
  EXPECT_THAT(message_of<InputError>([&] { load_trace(folder.path()); }), Mentions("nameless"));
}

}  // namespace
}  // namespace inflight::testing
