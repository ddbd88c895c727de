#include "traces/formats/nccl/log_line.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>

#include "models/base/text.h"

namespace inflight::nccl {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kMarker = "NCCL INFO";
constexpr std::string_view kBlanks = " \t";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_host_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '.' ||
         letter == '_';
}

template <class Test>
std::string_view take_back(std::string_view& text, Test test) {
  std::size_t start = text.size();
  while (start > 0 && test(text[start - 1])) --start;
  const std::string_view taken = text.substr(start);
  text.remove_suffix(taken.size());
  return taken;
}

bool drop_colon(std::string_view& text) {
  if (text.empty() || text.back() != ':') return false;
  text.remove_suffix(1);
  return true;
}

std::optional<std::int64_t> leading_number(std::string_view word, int base) {
  std::int64_t number = 0;
  if (std::from_chars(word.data(), word.data() + word.size(), number, base).ec != std::errc())
    return {};
  return number;
}

/// From "3: " of srun, "[1,3]<stdout>:" of mpirun, "[rank3]:" of torchrun, "worker-3 | " of Docker
/// or "[pod/worker-3/main] " of kubectl. A timestamp is none.
std::string_view label_in(std::string_view prefix) {
  const std::size_t end = std::min(prefix.find_first_of(" \t:|"), prefix.size());
  const std::string_view label = prefix.substr(0, end);
  const std::string_view rest = trim(prefix.substr(end));
  const bool has_colon =
      prefix.substr(end, 1) == ":" && (end + 1 == prefix.size() || !is_digit(prefix[end + 1]));
  return has_colon || starts_with(rest, "|") || starts_with(label, "[pod/") ? label : "";
}

/// From the last "HOST:PID:TID [" in what stands before the marker.
void read_origin(std::string_view before, LogMessage& message) {
  for (std::size_t bracket = before.rfind('['); bracket != kNowhere; bracket = before.rfind('[')) {
    const std::string_view inside = before.substr(bracket + 1);
    before = before.substr(0, bracket);
    std::string_view rest = before;
    take_back(rest, [](char letter) { return kBlanks.find(letter) != kNowhere; });
    if (take_back(rest, is_digit).empty() || !drop_colon(rest)) continue;
    const std::optional<std::int64_t> pid = leading_number(take_back(rest, is_digit), 10);
    if (!pid || !drop_colon(rest)) continue;
    message.pid = *pid;
    message.device = leading_number(inside, 10);
    message.host = take_back(rest, is_host_letter);
    // Launchers and timestamps end like "3: ", "[1,3]<stdout>:" or "[12:00:00] ".
    const std::string_view prefix = trim(rest);
    message.label = label_in(prefix);
    message.host_is_clean =
        rest.empty() || (!prefix.empty() && (prefix.back() == ':' || prefix.back() == ']'));
    return;
  }
}

}  // namespace

std::string_view LogMessage::word_after(std::string_view key) const {
  for (std::size_t at = text.find(key); at != kNowhere; at = text.find(key, at + 1)) {
    const std::size_t end = at + key.size();
    if (at > 0 && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0) continue;
    const std::size_t start = text.find_first_not_of(" \t=", end);
    if (start == end || start == kNowhere) continue;
    return text.substr(start, text.find_first_of(kBlanks, start) - start);
  }
  return {};
}

std::optional<std::int64_t> LogMessage::number_after(std::string_view key, int base) const {
  return leading_number(word_after(key), base);
}

std::string_view plain_text(std::string_view line, std::string& buffer) {
  if (line.find('\x1b') == kNowhere && line.find('\xc2') == kNowhere) return line;
  buffer = without_terminal_codes(line);
  boost::replace_all(buffer, "\u00a0", " ");
  return buffer;
}

std::vector<LogMessage> messages_in(std::string_view line) {
  std::vector<LogMessage> messages;
  for (std::size_t marker = line.find(kMarker); marker != kNowhere;) {
    LogMessage& message = messages.emplace_back();
    read_origin(line.substr(0, marker), message);
    line.remove_prefix(marker + kMarker.size());
    marker = line.find(kMarker);
    message.text = line.substr(0, marker);
  }
  return messages;
}

}  // namespace inflight::nccl
