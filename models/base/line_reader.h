#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "models/base/input_file.h"

namespace inflight {

/// A file's lines, one at a time, whether they end in LF, CRLF or CR. A terminal's log may
/// have several CRs before an LF, which all belong to it.
class LineReader {
 public:
  explicit LineReader(InputFile& file, std::size_t max_mebibytes = 64)
      : file_(file), max_mebibytes_(max_mebibytes) {}

  /// The next line without its end, valid until the next call. Throws InputError if too long.
  std::optional<std::string_view> next();

  std::int64_t number() const { return number_; }
  /// "path: line 3", for the line that was read last.
  std::string place() const { return file_.path() + ": line " + std::to_string(number_); }
  [[noreturn]] void fail(const std::string& cause_and_remedy) const {
    throw InputError(place() + ": " + cause_and_remedy);
  }

 private:
  InputFile& file_;
  std::size_t max_mebibytes_;  ///< Of one line.
  std::size_t position_ = 0;   ///< In the file's chunk.
  std::string joined_;         ///< A line that spans chunks.
  std::int64_t number_ = 0;
  std::int64_t returns_ = 0;  ///< The CRs in a row that were last read.
};

}  // namespace inflight
