#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "models/base/errors.h"

namespace inflight {

/// A file that the system would not open or read. The message gives no remedy, which the caller may
/// add.
struct UnreadableFile : InputError {
  using InputError::InputError;
};

/// Any file of a user's, in chunks. It is decompressed if it is gzip or zstd, and turned into UTF-8
/// if it starts with a byte-order mark, which is dropped. Other bytes pass unchanged. It is read
/// only forwards, so it may be a pipe.
class InputFile {
 public:
  /// `on_read` is told how many bytes of the file on disk have been read. Throws InputError.
  explicit InputFile(std::string path, std::function<void(std::int64_t)> on_read = {});
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// What the last call of advance() read; at first, the start of the text. Empty at the end.
  std::string_view chunk() const { return chunk_; }
  /// Throws InputError for damaged compressed data.
  void advance();

  const std::string& path() const { return path_; }
  /// For messages: the file, line and byte of a position in the current chunk.
  std::string place(std::size_t position) const;

 private:
  class Decompressor;
  class Decoder;

  std::string path_;
  std::function<void(std::int64_t)> on_read_;
  std::unique_ptr<Decompressor> bytes_;
  std::unique_ptr<Decoder> decoder_;  ///< Null without a byte-order mark.
  std::string buffer_;
  std::string_view chunk_;
  std::int64_t bytes_before_ = 0;
  std::int64_t lines_before_ = 0;
};

}  // namespace inflight
