#include "models/base/input_file.h"

#include <archive.h>
#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "models/base/units.h"

namespace inflight {
namespace {

constexpr std::size_t kChunkSize = 64 * kKiB;
constexpr Bytes kMaxText = 64 * kGiB;
/// Real traces shrink 10 to 50 times. A small file may do better, and costs little.
constexpr std::int64_t kMaxExpansion = 500;
constexpr Bytes kFreeExpansion = 256 * kMiB;

/// Several times as fast as std::count.
std::int64_t count_lines(std::string_view text) {
  std::int64_t lines = 0;
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++at) ++lines;
  return lines;
}

void require_bounded(const std::string& path, Bytes text, Bytes on_disk) {
  if (text > kMaxText) {
    throw InputError(fmt::format("{}: is larger than the limit of {}; capture fewer steps", path,
                                 readable_bytes(kMaxText)));
  }
  if (text > kFreeExpansion && text > kMaxExpansion * on_disk) {
    throw InputError(fmt::format(
        "{}: its first {} decompress to {}, past the limit of {} times; if it is a real trace, "
        "decompress it first",
        path, readable_bytes(on_disk), readable_bytes(text), kMaxExpansion));
  }
}

}  // namespace

/// A file's bytes after decompression. Each library recognizes its own formats and passes anything
/// else through. zlib takes gzip, because libarchive does not verify that format's checksum.
class InputFile::Decompressor {
 public:
  explicit Decompressor(const std::string& path)
      : path_(path), file_(gzopen(path.c_str(), "rbe"), gzclose_r) {
    if (!file_)
      throw UnreadableFile(fmt::format("{}: cannot be opened: {}", path, std::strerror(errno)));
    gzbuffer(file_.get(), kChunkSize / 2);
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    if (archive_read_open(archive_.get(), this, nullptr, read_block, nullptr) != ARCHIVE_OK) fail();
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status < ARCHIVE_OK) fail();
    is_empty_ = status == ARCHIVE_EOF;
  }

  /// Fills `into` with a whole chunk, or with less at the end.
  void read(std::string& into) {
    into.resize(kChunkSize);
    const la_ssize_t count =
        is_empty_ ? 0 : archive_read_data(archive_.get(), into.data(), kChunkSize);
    if (count < 0) fail();
    into.resize(count);
  }

  bool is_compressed() const {
    return gzdirect(file_.get()) == 0 || archive_filter_count(archive_.get()) > 1;
  }

  /// A pipe has no offset, so its bytes are counted after zlib.
  std::int64_t bytes_read() const {
    const std::int64_t offset = gzoffset(file_.get());
    return offset >= 0 ? offset : archive_filter_bytes(archive_.get(), -1);
  }

 private:
  static la_ssize_t read_block(archive*, void* self, const void** block) {
    Decompressor& own = *static_cast<Decompressor*>(self);
    gzFile file = own.file_.get();
    if (own.zlib_status_ != Z_OK) return -1;
    // Otherwise zlib misses a cut that falls where its output is full.
    gzclearerr(file);
    const int count = gzread(file, own.block_.data(), kChunkSize);
    own.system_error_ = errno;
    gzerror(file, &own.zlib_status_);
    *block = own.block_.data();
    return own.zlib_status_ == Z_OK ? count : -1;
  }

  [[noreturn]] void fail() const {
    if (zlib_status_ == Z_ERRNO) {
      throw UnreadableFile(
          fmt::format("{}: cannot be read: {}", path_, std::strerror(system_error_)));
    }
    const bool is_gzip = zlib_status_ != Z_OK;
    throw InputError(
        fmt::format("{}: the {} data is truncated or damaged; copy or capture the file again{}",
                    path_, is_gzip ? "gzip" : "zstd",
                    is_gzip ? "" : ", or decompress it first if it was made with --long"));
  }

  const std::string& path_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::array<char, kChunkSize> block_{};
  int zlib_status_ = Z_OK;
  int system_error_ = 0;
  bool is_empty_ = false;
};

/// Turns text of another Unicode encoding into UTF-8, wherever its pieces end.
class InputFile::Decoder {
 public:
  explicit Decoder(const char* encoding)
      : encoding_(encoding),
        from_(ucnv_open(encoding, &status_)),
        to_(ucnv_open("UTF-8", &status_)) {}

  /// An empty piece is the end of the text.
  std::string decode(std::string_view piece, const std::string& path) {
    if (piece.empty() && ucnv_toUCountPending(from_.getAlias(), &status_) > 0) {
      throw InputError(
          fmt::format("{}: the {} text is truncated: it ends inside a character; save it again",
                      path, encoding_));
    }
    if (piece.empty()) return {};
    std::string text(4 * (piece.size() + 1), '\0');
    char* target = text.data();
    const char* source = piece.data();
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, target + text.size(), &source,
                   source + piece.size(), pivot_.data(), &pivot_source_, &pivot_target_,
                   pivot_.data() + pivot_.size(), 0, 0, &status_);
    if (U_FAILURE(status_) != 0)
      throw InputError(fmt::format("{}: cannot be read as {}; save it as UTF-8", path, encoding_));
    text.resize(target - text.data());
    return text;
  }

 private:
  const char* encoding_;
  UErrorCode status_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_source_ = pivot_.data();
  UChar* pivot_target_ = pivot_.data();
};

InputFile::InputFile(std::string path, std::function<void(std::int64_t)> on_read)
    : path_(std::move(path)),
      on_read_(std::move(on_read)),
      bytes_(std::make_unique<Decompressor>(path_)) {
  std::error_code has_no_size;
  if (const auto size = static_cast<Bytes>(std::filesystem::file_size(path_, has_no_size));
      size > 0)
    require_bounded(path_, size, size);
  advance();
  std::int32_t mark = 0;
  UErrorCode status = U_ZERO_ERROR;
  if (const char* encoding = ucnv_detectUnicodeSignature(
          chunk_.data(), static_cast<std::int32_t>(chunk_.size()), &mark, &status)) {
    decoder_ = std::make_unique<Decoder>(encoding);
    chunk_ = buffer_ = decoder_->decode(chunk_.substr(mark), path_);
  }
}

InputFile::~InputFile() = default;

void InputFile::advance() {
  bytes_before_ += static_cast<std::int64_t>(chunk_.size());
  lines_before_ += count_lines(chunk_);
  chunk_ = {};
  // A last piece may hold only part of a character, and must not pass for the end.
  for (bool has_more = true; has_more;) {
    bytes_->read(buffer_);
    has_more = !buffer_.empty();
    if (decoder_) buffer_ = decoder_->decode(buffer_, path_);
    has_more = has_more && buffer_.empty();
  }
  const std::int64_t on_disk = bytes_->bytes_read();
  require_bounded(path_, bytes_before_, on_disk);
  chunk_ = buffer_;
  if (on_read_) on_read_(on_disk);
}

std::string InputFile::place(std::size_t position) const {
  const std::string_view before = chunk_.substr(0, position);
  return fmt::format("{}: line {}, byte {}{}{}", path_, 1 + lines_before_ + count_lines(before),
                     bytes_before_ + static_cast<std::int64_t>(before.size()),
                     bytes_->is_compressed() ? " after decompression" : "",
                     decoder_ ? " as UTF-8" : "");
}

}  // namespace inflight
