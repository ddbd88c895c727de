#include "traces/formats/table/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/io/words.h"
#include "traces/workload/rank_trace.h"

namespace inflight::table {
namespace {

constexpr std::size_t kNowhere = std::string::npos;

bool starts_with_letter(std::string_view text) {
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0;
}

/// Whether `mark` divides `digits` as in 1,234,567.
bool is_grouped(std::string_view digits, char mark) {
  const std::size_t first = digits.find(mark);
  if (first > 3 || !is_digits(digits.substr(0, first)) || digits.front() == '0') return false;
  for (std::size_t at = first; at < digits.size(); at += 4) {
    if (digits[at] != mark || at + 4 > digits.size() || !is_digits(digits.substr(at + 1, 3)))
      return false;
  }
  return true;
}

/// With a decimal point, no thousands marks, and `unit` if it had none.
std::string plain_quantity(std::string_view text, std::string_view unit, bool point_may_group) {
  std::string spaced(text);
  for (const std::string_view space : {"\u00a0", "\u202f", "'"}) {
    for (std::size_t at = 0; (at = spaced.find(space, at)) != kNowhere;)
      spaced.replace(at, space.size(), " ");
  }
  const std::size_t end = std::min(spaced.find_first_not_of("0123456789., "), spaced.size());
  std::string number(trim(std::string_view(spaced).substr(0, end)));
  const std::string suffix = spaced.substr(end);

  std::size_t point = number.find_last_of(".,");
  if (point != kNowhere && is_grouped(number, number[point])) {
    if (number.find(number[point]) != point) {
      point = kNowhere;
    } else if (number[point] == ',' || point_may_group) {
      throw InputError(fmt::format(
          "the '{}' in {} could mark decimals or thousands; write {}0 for decimals, or {}{}",
          number[point], cited(text), number, number.substr(0, point), number.substr(point + 1)));
    }
  }
  std::string whole = number.substr(0, point);
  for (const char mark : {',', '.', ' '}) {
    if (is_grouped(whole, mark))
      whole.erase(std::remove(whole.begin(), whole.end(), mark), whole.end());
  }
  if (point != kNowhere) whole += "." + number.substr(point + 1);
  const bool is_bare = suffix.find_first_not_of("eE+-0123456789") == kNowhere;
  return whole + suffix + std::string(is_bare ? unit : "");
}

}  // namespace

Time Notation::time(const Row& row, Column column) const {
  const Time time =
      parse_quantity(plain_quantity(row[column], units[column], point_may_group), Unit::Duration);
  if (time > kMaxTextTime)
    throw InputError(fmt::format("{} is over a day; correct it or its unit", cited(row[column])));
  return time;
}

Bytes Notation::size(std::string_view text, Column column) const {
  if (lower_case(text).find("e+") != kNowhere) {
    throw InputError(fmt::format(
        "{} looks rounded by a spreadsheet; write the size with a unit, like 64MiB, or show all "
        "its digits before saving",
        cited(text)));
  }
  // Letter case means nothing in a table, and nobody gives a buffer of a call in bits.
  std::string quantity = plain_quantity(text, units[column], point_may_group);
  if (!quantity.empty() && quantity.back() == 'b') quantity.back() = 'B';
  const Bytes size = parse_quantity(quantity, Unit::Size);
  if (size > kMaxCallBytes)
    throw InputError(fmt::format("{} is over 1 TiB; correct it or its unit", cited(text)));
  return size;
}

std::vector<Bytes> Notation::parts(std::string_view text) const {
  std::vector<Bytes> sizes;
  const Words words = words_of(text);
  for (std::size_t at = 0; at < words.size(); ++at) {
    std::string part(words[at]);
    if (at + 1 < words.size() && starts_with_letter(words[at + 1])) part += words[++at];
    if (part.back() == ',' || part.back() == ';') part.pop_back();
    sizes.push_back(size(part, kParts));
  }
  return sizes;
}

std::string keyword(std::string_view text) {
  // Most cells are written so already, and a large table has millions.
  if (all_of(text, [](unsigned char c) { return std::islower(c) != 0 || std::isdigit(c) != 0; }))
    return std::string(text);
  std::string word;
  for (const std::string_view piece : words_of(text)) word += lower_case(piece);
  erase_if(word, [](char c) { return c == '-' || c == '_'; });
  return word;
}

bool means_all(std::string_view cell) {
  const std::string word = keyword(cell);
  return word == "all" || word == "allranks" || word == "*";
}

std::vector<int> read_ranks(std::string_view text, int world_size) {
  if (is_digits(text)) return {static_cast<int>(whole_number("a rank", text, 0, world_size - 1))};
  const std::size_t comma = text.find(',');
  if (comma != kNowhere && is_digits(text.substr(0, comma)) && is_digits(text.substr(comma + 1))) {
    throw InputError(fmt::format(
        "{} could be two ranks or one number; write ranks with spaces between", cited(text)));
  }
  std::string list(text);
  for (const std::string_view dash : {"\u2013", "\u2026", ".."}) {
    for (std::size_t at = 0; (at = list.find(dash, at)) != kNowhere;)
      list.replace(at, dash.size(), "-");
  }
  for (std::size_t at = 0; (at = list.find(" - ", at)) != kNowhere;) list.replace(at, 3, "-");

  std::vector<int> ranks;
  for (const std::string& item : split(list, " \t,;")) {
    const std::size_t slash = item.find('/');
    const std::string span = item.substr(0, slash);
    const std::size_t dash = span.find('-');
    const std::string from = span.substr(0, dash);
    const std::string to = dash == kNowhere ? from : span.substr(dash + 1);
    if (!is_digits(from) || !is_digits(to) || (slash != kNowhere && dash == kNowhere)) {
      throw InputError(fmt::format(
          "{} is neither ranks nor a group defined above; write all, 3, 0 2 5, 0..7 or 0..56/8 (a "
          "spreadsheet turns 1-3 into a date, but not 1..3)",
          cited(text)));
    }
    const std::int64_t first = whole_number("a rank", from, 0, world_size - 1);
    const std::int64_t last = whole_number("the end of a range", to, first, world_size - 1);
    const std::int64_t stride =
        slash == kNowhere ? 1 : whole_number("a stride", item.substr(slash + 1), 1, kMaxRanks);
    for (std::int64_t rank = first; rank <= last; rank += stride)
      ranks.push_back(static_cast<int>(rank));
    if (ranks.size() > static_cast<std::size_t>(world_size)) break;
  }
  if (ranks.empty()) throw InputError("the row has no ranks; write all, or ranks like 0..3");
  std::vector<int> sorted = ranks;
  std::sort(sorted.begin(), sorted.end());
  if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end())
    throw InputError(fmt::format("{} lists rank {} twice; list it once", cited(text), *twice));
  return ranks;
}

std::string write_ranks(const std::vector<int>& ranks) {
  std::vector<std::string> items;
  for (std::size_t first = 0; first < ranks.size();) {
    const int stride = first + 1 < ranks.size() ? ranks[first + 1] - ranks[first] : 0;
    std::size_t last = first;
    while (stride > 0 && last + 1 < ranks.size() && ranks[last + 1] - ranks[last] == stride) ++last;
    // Two lone ranks, as in "1 512", would be one number to some spreadsheets.
    if (stride > 1 && last == first + 1 && ranks.size() > 2) last = first;
    items.push_back(last == first ? std::to_string(ranks[first])
                    : stride == 1 ? fmt::format("{}..{}", ranks[first], ranks[last])
                                  : fmt::format("{}..{}/{}", ranks[first], ranks[last], stride));
    first = last + 1;
  }
  return join(items, " ");
}

int read_peer(std::string_view text, int rank, int world_size) {
  std::string word;
  for (const std::string_view piece : words_of(text)) word += lower_case(piece);
  if (word == "next") word = "rank+1";
  if (word == "previous" || word == "prev") word = "rank-1";
  if (starts_with(word, "rank+") || starts_with(word, "rank-")) {
    const std::int64_t distance = whole_number("the distance", word.substr(5), 1, world_size - 1);
    return static_cast<int>((rank + world_size + (word[4] == '+' ? distance : -distance)) %
                            world_size);
  }
  if (!is_digits(word.substr(0, 1))) {
    throw InputError(fmt::format("the peer is {}; write a rank, next, previous, rank+4 or rank-4",
                                 text.empty() ? "missing" : cited(text)));
  }
  return static_cast<int>(whole_number("the peer", text, 0, world_size - 1));
}

}  // namespace inflight::table
