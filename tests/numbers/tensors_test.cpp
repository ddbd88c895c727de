#include "testbenches/run/numbers/tensors.h"

#include <fmt/core.h>

#include <set>

#include "models/base/errors.h"
#include "tests/numbers/oracle.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"

namespace inflight::testing {
namespace {

Buffer seeded(DataType type, ReduceOp op, int member, Bytes bytes) {
  RandomStream random(member, "tensor");
  Buffer data(bytes, std::byte{0x55});
  fill_tensor(random, type, op, member, data.data(), bytes);
  return data;
}

TEST(SeededTensors, FloatsAreFiniteOfEitherSignAndTheirSumsRound) {
  for (const Oracle& format : kFormats) {
    const Buffer data = seeded(format.type, ReduceOp::Sum, 0, 1001 * format.size());
    EXPECT_EQ(data, seeded(format.type, ReduceOp::Sum, 0, data.size()));
    const Codes codes = unpack(data, format.size());
    int negative = 0;
    int rounded = 0;
    for (std::size_t i = 1; i < codes.size(); ++i) {
      const double a = format.value(codes[i - 1]);
      const double b = format.value(codes[i]);
      ASSERT_LT(std::fabs(b), 2);
      const double sum = format.value(format.reduce(ReduceOp::Sum, {}, codes[i - 1], codes[i]));
      negative += b < 0 ? 1 : 0;
      rounded += sum - a != b || sum - b != a ? 1 : 0;
    }
    EXPECT_NEAR(negative, 500, 80) << name_of(format.type);
    EXPECT_GT(rounded, 500) << name_of(format.type);
  }
}

TEST(SeededTensors, PairsTieAndCarryTheMember) {
  for (const DataType type : {DataType::Fp64, DataType::Bf16, DataType::Fp8E5m2, DataType::Int8}) {
    const Bytes size = element_size(type, ReduceOp::MinLoc);
    const Codes halves = unpack(seeded(type, ReduceOp::MinLoc, 9, 500 * size), size / 2);
    std::set<std::uint64_t> values;
    for (std::size_t i = 0; i < halves.size(); i += 2) {
      values.insert(halves[i]);
      ASSERT_EQ(halves[i + 1], 9);
    }
    EXPECT_EQ(values.size(), 16);
    EXPECT_EQ(*values.rbegin() >> (8 * size_of(type) - 1), 1) << "the padding is zero";
  }
}

TEST(SeededTensors, OneMemberOfManyStillChangesTheResult) {
  constexpr Bytes kBytes = 1 << 15;
  for (const char* name : {"band", "bor", "bxor", "land", "lor", "lxor"}) {
    const ReduceOp op = parse_reduce_op(name);
    Buffer result = seeded(DataType::Int16, op, 0, kBytes);
    Buffer before;
    for (int member = 1; member < 128; ++member) {
      before = result;
      reduce_into(op, DataType::Int16, {}, result.data(),
                  seeded(DataType::Int16, op, member, kBytes).data(), kBytes / 2);
    }
    EXPECT_NE(result, before) << name;
  }
}

std::string bytes_of(const Codes& codes, Bytes size, bool big_endian = false) {
  std::string text;
  for (const std::uint64_t code : codes) {
    for (Bytes i = 0; i < size; ++i) text += char(code >> 8 * (big_endian ? size - 1 - i : i));
  }
  return text;
}

std::string with_header(std::string header, const std::string& data, int version = 1) {
  const Bytes length_bytes = version == 1 ? 2 : 4;
  header.append(63 - (8 + length_bytes + header.size()) % 64, ' ') += '\n';
  return "\x93NUMPY" + bytes_of({std::uint64_t(version)}, 2) +
         bytes_of({header.size()}, length_bytes) + header + data;
}

std::string npy(const std::string& dtype, const std::string& shape, const Codes& codes,
                int version = 1, const char* fortran = "False") {
  return with_header(
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}", dtype, fortran, shape),
      bytes_of(codes, dtype[2] - '0', dtype[0] == '>'), version);
}

Codes filled(const UserTensors& tensors, DataType type, int member = 0) {
  Buffer data(tensors.elements() * size_of(type), std::byte{0x55});
  tensors.fill(type, ReduceOp::Sum, member, data.data(), data.size());
  return unpack(data, size_of(type));
}

struct Npy : ::testing::Test {
  UserTensors open(const std::string& contents) {
    return UserTensors(folder.write("t.npy", contents));
  }

  std::string refusal(const std::string& contents, DataType type = DataType::Fp32) {
    std::string message = message_of<InputError>([&] { filled(open(contents), type); });
    EXPECT_THAT(message, Mentions("t.npy: ", "; "));
    return message;
  }

  ScratchFolder folder;
};

TEST_F(Npy, ReadsEveryDtypeVersionAndByteOrder) {
  for (const auto& [code, name] :
       std::vector<std::pair<std::string, std::string>>{{"f8", "fp64"},
                                                        {"f4", "fp32"},
                                                        {"f2", "fp16"},
                                                        {"f1", "fp8_e5m2"},
                                                        {"i8", "int64"},
                                                        {"i4", "int32"},
                                                        {"i2", "int16"},
                                                        {"i1", "int8"},
                                                        {"u8", "uint64"},
                                                        {"u4", "uint32"},
                                                        {"u2", "uint16"},
                                                        {"u1", "uint8"},
                                                        {"b1", "uint8"}}) {
    for (const int version : {1, 2, 3}) {
      for (const char* order : {"<", ">"}) {
        const UserTensors tensors = open(npy(order + code, "2, 3", {0, 0, 1, 1, 0, 1}, version));
        ASSERT_EQ(tensors.type(), parse_data_type(name));
        EXPECT_EQ(tensors.members(), 2);
        EXPECT_EQ(filled(tensors, parse_data_type(name), 1), (Codes{1, 0, 1})) << order << code;
      }
    }
  }
}

TEST_F(Npy, TheFirstAxisIsTheRankInEitherOrder) {
  const Codes columns{0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11};
  const UserTensors fortran = open(npy(">i2", "2, 2, 3", columns, 1, "True"));
  EXPECT_EQ(filled(fortran, DataType::Int16, 0), (Codes{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(filled(fortran, DataType::Int64, 1), (Codes{6, 7, 8, 9, 10, 11}));
  EXPECT_EQ(open(npy("|u1", "12,", columns)).members(), 1);
  EXPECT_EQ(open(npy("|u1", "", {7})).elements(), 1);
  EXPECT_EQ(
      open(with_header(R"({"shape":(2L,1L),"descr":"u1","fortran_order":False})", "ab")).members(),
      2);
}

TEST_F(Npy, ConvertsWithOneRounding) {
  const Codes doubles{kFp64.code(257), kFp64.code(257 + 0x1p-40), kFp64.code(-1e-300),
                      kFp64.code(INFINITY), kFp64.nan + 1};
  EXPECT_EQ(filled(open(npy("<f8", "5,", doubles)), DataType::Bf16),
            (Codes{0x4380, 0x4381, 0x8000, 0x7f80, 0x7fc0}));
  // Through a double, this would become a tie and go down.
  EXPECT_EQ(filled(open(npy("<u8", "1,", {0x8000008000000001})), DataType::Fp32),
            Codes{0x5f000001});
  EXPECT_EQ(filled(open(npy("<f4", "1,", {kFp32.code(-128)})), DataType::Int8), Codes{0x80});
  EXPECT_EQ(filled(open(npy("|i1", "1,", {0xfe})), DataType::Int32), Codes{0xfffffffe});
  EXPECT_EQ(filled(open(npy("|b1", "2,", {1, 0})), DataType::Fp8E4m3), (Codes{0x38, 0}));

  Buffer pair(8, std::byte{0x55});
  open(npy("<f4", "2, 2", {0, 0, kFp32.code(1), 0}))
      .fill(DataType::Fp16, ReduceOp::MaxLoc, 1, pair.data(), 8);
  EXPECT_EQ(unpack(pair, 4), (Codes{0x3c00, 1}));
}

TEST_F(Npy, RefusesAValueThatDoesNotFit) {
  const auto of = [](double value) { return npy("<f8", "2,", {0, kFp64.code(value)}); };
  EXPECT_THAT(refusal(of(1.5), DataType::Int32), Mentions("rank 0, element 1: 1.5", "int32"));
  EXPECT_THAT(refusal(of(128), DataType::Int8), Mentions("does not fit"));
  EXPECT_THAT(refusal(of(-1), DataType::Uint64), Mentions("does not fit"));
  EXPECT_THAT(refusal(of(0x1p63), DataType::Int64), Mentions("does not fit"));
  EXPECT_THAT(refusal(of(NAN), DataType::Int64), Mentions("does not fit"));
  EXPECT_THAT(refusal(of(65520), DataType::Fp16), Mentions("65520", "scale"));
  EXPECT_THAT(refusal(of(INFINITY), DataType::Fp8E4m3), Mentions("inf"));
}

TEST_F(Npy, RawBitsTakeTheTypeAskedFor) {
  const UserTensors raw = open(npy("<V2", "2,", {0x3f80, 0xffc1}));
  EXPECT_EQ(raw.type(), std::nullopt);
  EXPECT_EQ(filled(raw, DataType::Bf16), (Codes{0x3f80, 0xffc1}));
  EXPECT_EQ(filled(open(npy("|V1", "1,", {0x7e})), DataType::Fp8E4m3), Codes{0x7e});
  EXPECT_THAT(refusal(npy("<V2", "1,", {1})), Mentions("raw bits of 2 bytes", "fp32"));
  EXPECT_THAT(refusal(npy("<u2", "1,", {0x3f80}), DataType::Bf16), Mentions("view('V2')"));
}

TEST_F(Npy, AFolderHasOneFileARankInNaturalOrder) {
  const auto open_folder = [&] { return UserTensors(folder.path()); };
  folder.write("notes.txt", "");
  folder.write("._rank1.npy", "");
  EXPECT_THAT(message_of<InputError>(open_folder), Mentions("has no .npy file"));
  folder.write("rank10.npy", npy("<i2", "2, 1", {10, 0}));
  folder.write("rank9.NPY", npy(">i2", "2,", {9, 0}));
  folder.write("rank01.npy", npy("<i2", "2,", {1, 0}));
  const UserTensors tensors = open_folder();
  EXPECT_EQ(tensors.members(), 3);
  EXPECT_EQ(filled(tensors, DataType::Int16, 0), (Codes{1, 0}));
  EXPECT_EQ(filled(tensors, DataType::Int16, 1), (Codes{9, 0}));
  EXPECT_EQ(filled(tensors, DataType::Int16, 2), (Codes{10, 0}));
  EXPECT_THAT(message_of<InputError>([&] { filled(tensors, DataType::Int16, 3); }),
              Mentions("rank 3", "3 ranks"));
  Buffer data(6);
  EXPECT_THAT(message_of<InputError>(
                  [&] { tensors.fill(DataType::Int16, ReduceOp::Sum, 0, data.data(), 6); }),
              Mentions("has 2 elements", "needs 3", "4 bytes"));
  folder.write("rank11.npy", npy("<i2", "1,", {0}));
  EXPECT_THAT(message_of<InputError>(open_folder), Mentions("rank11.npy", "rank01.npy"));
}

TEST_F(Npy, SaysWhatIsWrongWithABadFile) {
  EXPECT_THAT(message_of<InputError>([&] { return UserTensors(folder.path() / "none.npy"); }),
              Mentions("none.npy", "No such file"));
  EXPECT_THAT(refusal(""), Mentions("empty"));
  EXPECT_THAT(refusal("1.0,2.0\n"), Mentions("byte 0", "not a .npy"));
  EXPECT_THAT(refusal("PK\3\4"), Mentions("unzip"));
  EXPECT_THAT(refusal("\x1f\x8b"), Mentions("gunzip"));
  EXPECT_THAT(refusal(npy("<f4", "1,", {0}, 4)), Mentions("byte 6", "4.0"));
  EXPECT_THAT(refusal(npy("<f4", "3,", {0, 0})), Mentions("needs 12 bytes", "cut short"));
  EXPECT_THAT(refusal(npy("<f4", "1,", {0, 0})), Mentions("numpy.stack"));
  EXPECT_THAT(refusal(npy("<f4", "4, 0", {})), Mentions("shape (4, 0)", "empty"));
  EXPECT_THAT(refusal(npy("<f4", "-1,", {})), Mentions("byte 61", "length"));
  EXPECT_THAT(refusal(npy("<f4", "4294967296, 4294967296", {})), Mentions("that large"));
  EXPECT_THAT(refusal(npy("<f4", "1,", {0}, 1, "0")), Mentions("True or False"));
  EXPECT_THAT(refusal(npy("<c8", "1,", {0})), Mentions("'<c8'", "not real numbers"));
  EXPECT_THAT(refusal(npy("|O", "1,", {})), Mentions("'|O'"));
  EXPECT_THAT(refusal(npy("<f16", "1,", {})), Mentions("long double", "float64"));
  EXPECT_THAT(refusal(with_header("{'descr': [('a', '<f4')]}", "")), Mentions("named fields"));
  EXPECT_THAT(refusal(with_header("{'descr': '<f4'}", "")), Mentions("lacks 'fortran_order'"));
  EXPECT_THAT(refusal(with_header("{'size': 3}", "")), Mentions("extra key 'size'"));

  const std::string good = npy("<f4", "2, 1", {1, 2});
  for (std::size_t at = 0; at < good.size(); ++at) {
    refusal(good.substr(0, at));
    if (at < good.size() - 8) refusal(std::string(good).replace(at, 1, "\xff"));
  }
}

}  // namespace
}  // namespace inflight::testing
