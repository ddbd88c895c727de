#include "testbenches/run/numbers/npy_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <set>

#include "models/base/errors.h"

namespace inflight {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::string_view kSaveAgain = "write it again with numpy.save";

struct Dtype {
  std::string_view code;
  std::optional<DataType> type;
};

/// ml_dtypes saves float8_e5m2 as f1, and its other types as raw bits.
constexpr std::array<Dtype, 15> kDtypes{{
    {"f8", DataType::Fp64},
    {"f4", DataType::Fp32},
    {"f2", DataType::Fp16},
    {"f1", DataType::Fp8E5m2},
    {"i8", DataType::Int64},
    {"i4", DataType::Int32},
    {"i2", DataType::Int16},
    {"i1", DataType::Int8},
    {"u8", DataType::Uint64},
    {"u4", DataType::Uint32},
    {"u2", DataType::Uint16},
    {"u1", DataType::Uint8},
    {"b1", DataType::Uint8},
    {"V2", std::nullopt},
    {"V1", std::nullopt},
}};

[[noreturn]] void refuse(const std::string& path, std::string_view place, std::string_view cause,
                         std::string_view remedy) {
  throw InputError(fmt::format("{}: {}: {}; {}", path, place, cause, remedy));
}

[[noreturn]] void refuse(const std::string& path, Bytes offset, std::string_view cause,
                         std::string_view remedy = kSaveAgain) {
  refuse(path, fmt::format("byte {}", offset), cause, remedy);
}

/// A file in memory. Only the pages that are touched are read.
class Mapping {
 public:
  explicit Mapping(const std::string& path) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status {};
    const char* failure = nullptr;
    if (file < 0 || fstat(file, &status) != 0) {
      failure = std::strerror(errno);
    } else if (!S_ISREG(status.st_mode)) {
      failure = "not a regular file";
    } else if (status.st_size > 0) {
      size_ = status.st_size;
      start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
      if (start_ == MAP_FAILED) failure = std::strerror(errno);
    }
    if (file >= 0) close(file);
    if (failure != nullptr) {
      refuse(path, "cannot read", failure, "name a .npy file, or a folder of one for each rank");
    }
  }
  ~Mapping() {
    if (size_ > 0) munmap(start_, size_);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  std::string_view text() const { return {static_cast<const char*>(start_), size_}; }
  const std::byte* data() const { return static_cast<const std::byte*>(start_); }
  Bytes size() const { return static_cast<Bytes>(size_); }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

/// Reads the few Python literals that a header holds.
class Literals {
 public:
  Literals(const std::string& path, std::string_view text, Bytes offset)
      : path_(path), rest_(text), end_(offset + static_cast<Bytes>(text.size())) {}

  [[noreturn]] void fail(std::string_view cause, std::string_view remedy = kSaveAgain) const {
    refuse(path_, end_ - static_cast<Bytes>(rest_.size()), cause, remedy);
  }

  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty();
  }

  bool accept(std::string_view word) {
    if (at_end() || rest_.substr(0, word.size()) != word) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) fail(fmt::format("the header should have '{}' here", word));
  }

  /// Calls `item` for each of a list that has commas between, and perhaps one after.
  template <class Item>
  void list(std::string_view opening, std::string_view closing, Item item) {
    expect(opening);
    while (!accept(closing)) {
      item();
      if (!accept(",")) return expect(closing);
    }
  }

  std::string quoted() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const auto plain = [&](char c) { return c != quote[0] && c >= ' ' && c <= '~'; };
    const std::string_view start = rest_.substr(0, 40);
    std::string text(start.begin(), std::find_if_not(start.begin(), start.end(), plain));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  bool truth() {
    if (accept("True")) return true;
    if (!accept("False")) fail("the header should have True or False here");
    return false;
  }

  std::int64_t length() {
    std::int64_t value = -1;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) fail("the header should have an axis's length here");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote it.
    return value;
  }

 private:
  const std::string& path_;
  std::string_view rest_;
  Bytes end_;
};

void check_magic(const std::string& path, std::string_view text) {
  const auto starts = [&](std::string_view start) { return text.substr(0, start.size()) == start; };
  if (text.empty()) refuse(path, 0, "the file is empty");
  if (starts("PK")) {
    refuse(path, 0, "this is a zip archive, as numpy.savez and torch.save write",
           "unzip an .npz and name its folder, or write the tensor with numpy.save");
  }
  if (starts("\x1f\x8b")) refuse(path, 0, "the file is compressed", "gunzip it first");
  if (!starts(kMagic)) refuse(path, 0, "this is not a .npy file", "write one with numpy.save");
}

}  // namespace

NpyFile::NpyFile(std::string path) : path_(std::move(path)) {
  const Mapping file(path_);
  check_magic(path_, file.text());
  const auto require = [&](Bytes bytes) {
    if (file.size() < bytes) refuse(path_, file.size(), "the file ends inside its header");
  };
  require(8);
  const auto major = std::to_integer<int>(file.data()[6]);
  const auto minor = std::to_integer<int>(file.data()[7]);
  if (major < 1 || major > 3 || minor != 0) {
    refuse(path_, 6, fmt::format("format {}.{} is not 1.0, 2.0 or 3.0", major, minor));
  }
  const Bytes header_offset = major == 1 ? 10 : 12;
  require(header_offset);
  std::uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, file.data() + 8, header_offset - 8);
  data_offset_ = header_offset + header_bytes;
  require(data_offset_);
  parse_header(file.text().substr(header_offset, header_bytes), header_offset);
  parse_dtype();
  check_length(file.size());
}

void NpyFile::parse_header(std::string_view text, Bytes offset) {
  Literals header(path_, text, offset);
  std::set<std::string> missing{"descr", "fortran_order", "shape"};
  header.list("{", "}", [&] {
    const std::string key = header.quoted();
    if (missing.erase(key) == 0) header.fail(fmt::format("the header has an extra key '{}'", key));
    header.expect(":");
    if (key == "shape") {
      header.list("(", ")", [&] { shape_.push_back(header.length()); });
    } else if (key == "fortran_order") {
      fortran_order_ = header.truth();
    } else if (header.accept("[")) {
      header.fail("the array has named fields", "save one field, as array['name']");
    } else {
      dtype_ = header.quoted();
    }
  });
  if (!missing.empty()) header.fail(fmt::format("the header lacks '{}'", *missing.begin()));
  if (!header.at_end()) header.fail("the header goes on after its dictionary");
}

void NpyFile::parse_dtype() {
  const std::string code = dtype_.substr(dtype_.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const Dtype& known : kDtypes) {
    if (known.code != code) continue;
    type_ = known.type;
    item_size_ = code[1] - '0';
    return;
  }
  const bool long_double = code == "f12" || code == "f16";
  refuse(path_, fmt::format("dtype '{}'", dtype_),
         long_double ? "the file does not say which machine's long double this is"
                     : "the elements are not real numbers or bool",
         "save a plain array, such as array.astype(numpy.float64)");
}

void NpyFile::check_length(Bytes length) {
  const std::string place = fmt::format("shape ({})", fmt::join(shape_, ", "));
  Bytes needed = item_size_;
  for (const std::int64_t axis : shape_) {
    if (axis == 0) refuse(path_, place, "the array is empty", "save one that has elements");
    if (__builtin_mul_overflow(needed, axis, &needed)) {
      refuse(path_, place, "no file is that large", kSaveAgain);
    }
  }
  elements_ = needed / item_size_;
  const Bytes present = length - data_offset_;
  if (present == needed) return;
  refuse(path_, place,
         fmt::format("'{}' needs {} bytes of data, and there are {}", dtype_, needed, present),
         present < needed ? "the file was cut short, so copy or save it again"
                          : "save one array to a file, joining several with numpy.stack");
}

void NpyFile::gather_fortran(const std::byte* data, std::int64_t first, std::int64_t count,
                             std::byte* target) const {
  struct Axis {
    std::int64_t length;
    std::int64_t index;
    Bytes stride;
  };
  std::vector<Axis> fastest_first;
  Bytes stride = elements_ * item_size_;
  Bytes at = 0;
  for (auto length = shape_.rbegin(); length != shape_.rend(); first /= *length++) {
    stride /= *length;
    fastest_first.push_back({*length, first % *length, stride});
    at += first % *length * stride;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(target + i * item_size_, data + at, item_size_);
    for (Axis& axis : fastest_first) {
      at += axis.stride;
      if (++axis.index < axis.length) break;
      at -= axis.length * axis.stride;
      axis.index = 0;
    }
  }
}

void NpyFile::read(std::int64_t first, std::int64_t count, std::byte* target) const {
  const Mapping file(path_);
  if (file.size() != data_offset_ + elements_ * item_size_) {
    refuse(path_, file.size(), "the file's length changed during the run", "run again");
  }
  const std::byte* const data = file.data() + data_offset_;
  if (fortran_order_) {
    gather_fortran(data, first, count, target);
  } else {
    std::copy_n(data + first * item_size_, count * item_size_, target);
  }
  if (dtype_[0] != '>') return;
  for (std::int64_t i = 0; i < count; ++i) {
    std::reverse(target + i * item_size_, target + (i + 1) * item_size_);
  }
}

}  // namespace inflight
