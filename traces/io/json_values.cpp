#include "traces/io/json_values.h"

#include <algorithm>
#include <charconv>

#include "models/base/text.h"

namespace inflight {
namespace {

namespace json = boost::json;

constexpr std::int64_t kMaxThousandths = 4'000'000'000'000'000'000;

std::optional<std::int64_t> parse_thousandths(std::string_view text) {
  const bool negative = !text.empty() && text.front() == '-';
  if (negative) text.remove_prefix(1);
  std::int64_t exponent = 0;
  const auto is_exponent_mark = [](char letter) { return letter == 'e' || letter == 'E'; };
  const std::size_t mark = std::find_if(text.begin(), text.end(), is_exponent_mark) - text.begin();
  if (mark < text.size()) {
    std::string_view power = text.substr(mark + 1);
    if (!power.empty() && power.front() == '+') power.remove_prefix(1);
    exponent = parse_integer(power).value_or(kMaxThousandths);
    if (exponent < -400 || exponent > 400) return std::nullopt;
    text = text.substr(0, mark);
  }
  const std::size_t point = std::min(text.find('.'), text.size());
  if (point == 0) return std::nullopt;

  std::int64_t digits_left = static_cast<std::int64_t>(point) + exponent + 3;
  std::int64_t result = 0;
  for (std::size_t index = 0; index < text.size() || digits_left > 0; ++index) {
    if (index == point) continue;
    const int digit = index < text.size() ? text[index] - '0' : 0;
    if (digit < 0 || digit > 9) return std::nullopt;
    if (digits_left > 0) {
      if (result >= kMaxThousandths / 10) return std::nullopt;
      result = result * 10 + digit;
    } else if (digits_left == 0 && digit >= 5) {
      ++result;
    }
    --digits_left;
  }
  return negative ? -result : result;
}

}  // namespace

const json::value& member(const json::value& object, std::string_view key) {
  static const json::value absent;
  const json::value* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return found != nullptr ? *found : absent;
}

const json::array& items_of(const json::value& value) {
  static const json::array none;
  return value.is_array() ? value.get_array() : none;
}

const json::value& item_at(const json::value& list, std::size_t index) {
  static const json::value absent;
  return index < items_of(list).size() ? list.get_array()[index] : absent;
}

std::optional<bool> truth_of(const json::value& value) {
  if (value.is_bool()) return value.get_bool();
  const std::string word = lower_case(text_of(value));
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

std::string_view text_of(const json::value& value) {
  if (!value.is_string()) return {};
  return {value.get_string().data(), value.get_string().size()};
}

std::string label_of(const json::value& value) {
  return value.is_int64() ? std::to_string(value.get_int64()) : std::string(text_of(value));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = trim(text);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  const std::string_view rest = text.substr(end - text.data());
  const bool whole = rest.empty() || (rest.front() == '.' &&
                                      rest.find_first_not_of('0', 1) == std::string_view::npos);
  return whole ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> integer_of(const json::value& value) {
  if (value.is_int64()) return value.get_int64();
  if (value.is_double()) {
    boost::json::error_code is_not_whole;
    const auto number = value.to_number<std::int64_t>(is_not_whole);
    return is_not_whole ? std::nullopt : std::optional(number);
  }
  return value.is_string() ? parse_integer(text_of(value)) : std::nullopt;
}

std::optional<std::int64_t> thousandths_of(const json::value& value) {
  if (!value.is_int64()) return parse_thousandths(text_of(value));
  const std::int64_t number = value.get_int64();
  constexpr std::int64_t kMax = kMaxThousandths / 1000;
  if (number > kMax || number < -kMax) return std::nullopt;
  return number * 1000;
}

}  // namespace inflight
