#include "traces/input_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <utility>

#include "models/base/text.h"
#include "models/base/units.h"

namespace inflight {
namespace {

using namespace std::string_view_literals;

constexpr std::streamsize kChunkSize = std::streamsize{1} << 16;
constexpr Bytes kLargestText = 64 * kGiB;
/// Real traces shrink 10 to 50 times. A small file may do better, and costs little.
constexpr std::int64_t kMostExpansion = 500;
constexpr Bytes kFreeExpansion = 256 * kMiB;
constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// Boost's zstd filter takes the end of its input for the end of the data. So two frames of ours
/// follow the file's, and their text comes out only if those were whole. The first has a checksum,
/// so that a frame cut short cannot take its block for one of its own.
constexpr std::string_view kLastFrames =
    "\x28\xb5\x2f\xfd\x24\x08\x41\0\0the zstd\x45\x7e\x41\x0d"
    "\x28\xb5\x2f\xfd\x20\x08\x41\0\0 is over"sv;
constexpr std::string_view kLastText = "the zstd is over";

/// Several times as fast as std::count.
std::int64_t count_lines(std::string_view text) {
  std::int64_t lines = 0;
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++at) ++lines;
  return lines;
}

bool is_zstd(std::string_view magic) {
  // pzstd starts with a frame that is to be skipped.
  const bool skippable =
      magic.size() == 4 && (magic[0] & 0xf0) == 0x50 && magic.substr(1) == "\x2a\x4d\x18";
  return skippable || magic == kZstdMagic;
}

void require_bounded(const std::string& path, Bytes text, Bytes on_disk) {
  if (text > kLargestText) {
    throw InputError(fmt::format("{}: is larger than the limit of {}; capture fewer steps", path,
                                 readable_bytes(kLargestText)));
  }
  if (text > kFreeExpansion && text > kMostExpansion * on_disk) {
    throw InputError(fmt::format(
        "{}: its first {} decompress to {}, past the limit of {} times; if it is a real trace, "
        "decompress it first",
        path, readable_bytes(on_disk), readable_bytes(text), kMostExpansion));
  }
}

/// The bytes on disk, as a Boost.Iostreams source. It never seeks, so a pipe will do.
struct DiskSource {
  using char_type = char;
  using category = boost::iostreams::source_tag;

  std::streamsize read(char* into, std::streamsize size) {
    const auto replayed = static_cast<std::streamsize>(sniffed.copy(into, size));
    sniffed.erase(0, replayed);
    file.read(into + replayed, size - replayed);
    std::streamsize count = replayed + file.gcount();
    bytes_read += count;
    const std::size_t added = appendix.copy(into + count, size - count);
    appendix.remove_prefix(added);
    count += static_cast<std::streamsize>(added);
    return count > 0 ? count : -1;
  }

  std::ifstream file;
  std::string sniffed;        ///< Read to find the compression, and not yet passed on.
  std::string_view appendix;  ///< Passed on after the file.
  std::int64_t bytes_read = 0;
};

/// Turns UTF-16 into UTF-8, wherever the pieces end.
class Utf16Decoder {
 public:
  explicit Utf16Decoder(bool big_endian) : high_byte_(big_endian ? 0 : 1) {}

  std::string decode(std::string_view piece) {
    held_ += piece;
    std::u16string units(held_.size() / 2, 0);
    for (std::size_t index = 0; index < units.size(); ++index) {
      const auto high = static_cast<unsigned char>(held_[2 * index + high_byte_]);
      const auto low = static_cast<unsigned char>(held_[2 * index + 1 - high_byte_]);
      units[index] = static_cast<char16_t>(high << 8 | low);
    }
    const bool ends_in_half_a_pair = !units.empty() && (units.back() & 0xfc00) == 0xd800;
    if (ends_in_half_a_pair) units.pop_back();
    held_.erase(0, 2 * units.size());
    return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
  }

  bool is_inside_a_character() const { return !held_.empty(); }

 private:
  int high_byte_;
  std::string held_;
};

}  // namespace

struct InputFile::Source {
  /// The next bytes after decompression. Throws std::ios_base::failure.
  void read(std::string& into) {
    into.resize(held.size() + kChunkSize);
    char* const space = into.data() + held.copy(into.data(), held.size());
    // A read also stops at the end of a gzip member.
    std::streamsize count = 0;
    while (count < kChunkSize) {
      const std::streamsize more = gzip   ? gzip->read(disk, space + count, kChunkSize - count)
                                   : zstd ? zstd->read(disk, space + count, kChunkSize - count)
                                          : disk.read(space + count, kChunkSize - count);
      if (more <= 0) break;
      count += more;
    }
    into.resize(held.size() + count);
    if (!zstd) return;
    held = into.substr(into.size() - std::min(into.size(), kLastText.size()));
    into.resize(into.size() - held.size());
    if (count < kChunkSize && held != kLastText) throw std::ios_base::failure("cut short");
  }

  DiskSource disk;
  std::optional<boost::iostreams::gzip_decompressor> gzip;
  std::optional<boost::iostreams::zstd_decompressor> zstd;
  std::string held;  ///< The last bytes out of zstd, which may be kLastText.
  std::optional<Utf16Decoder> utf16;
};

InputFile::InputFile(std::string path, std::function<void(std::int64_t)> on_read)
    : path_(std::move(path)), on_read_(std::move(on_read)), source_(std::make_unique<Source>()) {
  DiskSource& disk = source_->disk;
  disk.file.open(path_, std::ios::binary);
  if (!disk.file) {
    throw InputError(fmt::format("{}: cannot be opened: {}", path_, std::strerror(errno)));
  }
  std::error_code has_no_size;
  if (const auto size = static_cast<Bytes>(std::filesystem::file_size(path_, has_no_size));
      size > 0)
    require_bounded(path_, size, size);
  std::array<char, 4> magic{};
  disk.file.read(magic.data(), magic.size());
  disk.sniffed.assign(magic.data(), disk.file.gcount());
  if (is_zstd(disk.sniffed)) {
    source_->zstd.emplace(kChunkSize);
    disk.appendix = kLastFrames;
  } else if (starts_with(disk.sniffed, kGzipMagic)) {
    source_->gzip.emplace(boost::iostreams::gzip::default_window_bits, kChunkSize);
  }

  advance();
  if (starts_with(chunk_, "\xff\xfe\0\0"sv) || starts_with(chunk_, "\0\0\xfe\xff"sv)) {
    throw InputError(fmt::format("{}: is UTF-32 text; save it as UTF-8", path_));
  }
  if (starts_with(chunk_, "\xff\xfe") || starts_with(chunk_, "\xfe\xff")) {
    chunk_ = buffer_ = source_->utf16.emplace(chunk_.front() == '\xfe').decode(chunk_);
  }
  if (starts_with(chunk_, kByteOrderMark)) {
    chunk_.remove_prefix(kByteOrderMark.size());
    bytes_before_ = kByteOrderMark.size();
  }
}

InputFile::~InputFile() = default;

void InputFile::advance() {
  bytes_before_ += static_cast<std::int64_t>(chunk_.size());
  lines_before_ += count_lines(chunk_);
  chunk_ = {};
  const DiskSource& disk = source_->disk;
  try {
    source_->read(buffer_);
  } catch (const std::ios_base::failure&) {
    throw InputError(fmt::format(
        "{}: the {} data is truncated or damaged, at or before byte {}; copy or capture the "
        "file again{}",
        path_, source_->zstd ? "zstd" : "gzip", disk.bytes_read,
        source_->zstd ? ", or decompress it first if it was made with --long" : ""));
  }
  if (disk.file.bad()) {
    throw InputError(fmt::format("{}: reading failed at byte {}", path_, disk.bytes_read));
  }
  require_bounded(path_, bytes_before_, disk.bytes_read);
  if (std::optional<Utf16Decoder>& utf16 = source_->utf16) {
    buffer_ = utf16->decode(buffer_);
    if (buffer_.empty() && utf16->is_inside_a_character()) {
      throw InputError(fmt::format(
          "{}: the UTF-16 text is truncated: it ends inside a character; save it again", path_));
    }
  }
  chunk_ = buffer_;
  if (on_read_) on_read_(disk.bytes_read);
}

std::string InputFile::place(std::size_t position) const {
  const std::string_view before = chunk_.substr(0, position);
  return fmt::format("{}: line {}, byte {}{}{}", path_, 1 + lines_before_ + count_lines(before),
                     bytes_before_ + static_cast<std::int64_t>(before.size()),
                     source_->gzip || source_->zstd ? " after decompression" : "",
                     source_->utf16 ? " as UTF-8" : "");
}

}  // namespace inflight
