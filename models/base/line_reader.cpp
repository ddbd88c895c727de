#include "models/base/line_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/units.h"

namespace inflight {

std::optional<std::string_view> LineReader::next() {
  joined_.clear();
  ++number_;
  while (!file_.chunk().empty()) {
    if (position_ == file_.chunk().size()) {
      file_.advance();
      position_ = 0;
      continue;
    }
    const std::string_view rest = file_.chunk().substr(position_);
    if (returns_ > 0 && (rest.front() == '\r' || rest.front() == '\n')) {
      returns_ = rest.front() == '\r' ? returns_ + 1 : 0;
      ++position_;
      continue;
    }
    // Without an LF after them, all CRs but the first ended empty lines.
    if (returns_ > 0) number_ += std::exchange(returns_, 0) - 1;
    const auto length = static_cast<std::size_t>(
        std::find_if(rest.begin(), rest.end(), [](char c) { return c == '\n' || c == '\r'; }) -
        rest.begin());
    position_ += std::min(length + 1, rest.size());
    if (length < rest.size()) {
      returns_ = rest[length] == '\r' ? 1 : 0;
      return joined_.empty() ? rest.substr(0, length) : joined_.append(rest, 0, length);
    }
    if (joined_.append(rest).size() > max_mebibytes_ * kMiB) {
      fail(fmt::format("is past the limit of {} MiB a line, so this is not the text that was meant",
                       max_mebibytes_));
    }
  }
  if (!joined_.empty()) return joined_;
  --number_;
  return {};
}

}  // namespace inflight
