#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inflight::nccl {

/// One message of the debug log: "HOST:PID:TID [DEV] NCCL INFO TEXT".
struct LogMessage {
  /// It may begin with the end of other output, unless `host_is_clean`.
  std::string_view host;
  bool host_is_clean = false;
  std::int64_t pid = 0;
  std::optional<std::int64_t> device;  ///< The thread's current one.
  std::string_view label;  ///< A launcher's name for the process, at the start of the line.
  std::string_view text;

  /// The word after the word `key`, or empty.
  std::string_view word_after(std::string_view key) const;
  /// The digits that start that word, unless they overflow.
  std::optional<std::int64_t> number_after(std::string_view key, int base = 10) const;
};

/// Without a terminal's colour codes and no-break spaces. The result may point into `buffer`.
std::string_view plain_text(std::string_view line, std::string& buffer);

/// The messages anywhere in a line; usually there is one. If its prefix is lost, it has no host.
std::vector<LogMessage> messages_in(std::string_view line);

}  // namespace inflight::nccl
