#include "traces/io/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/value_stack.hpp>
#include <charconv>
#include <vector>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight {
namespace {

namespace json = boost::json;
using Delivery = JsonVisitor::Delivery;

constexpr std::size_t kMaxDepth = 64;
constexpr std::size_t kMaxValues = 10'000'000;
constexpr std::size_t kMaxText = std::size_t{64} << 20;

/// Builds each wanted value in an arena that the next one reuses.
class Handler {
 public:
  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  explicit Handler(JsonVisitor& visitor) : visitor_(visitor) { stack_.reset(&arena_); }

  /// Why the handler stopped the parser, if it did.
  const std::string& complaint() const { return complaint_; }

  bool on_document_begin(json::error_code&) { return true; }
  bool on_document_end(json::error_code&) { return true; }
  bool on_comment_part(json::string_view, json::error_code&) { return true; }
  bool on_comment(json::string_view, json::error_code&) { return true; }

  bool on_object_begin(json::error_code& error) {
    if (depth_ == 1 && delivery_ == Delivery::ByElement) return not_a_list(error);
    ++depth_;
    return true;
  }
  bool on_array_begin(json::error_code&) {
    if (depth_ == 0 && visitor_.takes_list()) delivery_ = Delivery::Whole;
    ++depth_;
    return true;
  }
  bool on_object_end(std::size_t size, json::error_code& error) {
    --depth_;
    if (building()) stack_.push_object(size);
    return finish_value(error);
  }
  bool on_array_end(std::size_t size, json::error_code& error) {
    --depth_;
    if (building()) stack_.push_array(size);
    return finish_value(error);
  }

  bool on_key_part(json::string_view part, std::size_t, json::error_code& error) {
    return keep(part, error);
  }
  bool on_string_part(json::string_view part, std::size_t, json::error_code& error) {
    return keep(part, error);
  }
  bool on_number_part(json::string_view part, json::error_code& error) { return keep(part, error); }

  bool on_key(json::string_view last, std::size_t, json::error_code&) {
    if (depth_ == 1) {
      delivery_ = visitor_.on_key(whole(last));
    } else if (building()) {
      stack_.push_key(whole(last));
    }
    parts_.clear();
    return true;
  }
  bool on_string(json::string_view last, std::size_t, json::error_code& error) {
    return on_text(last, error);
  }
  bool on_double(double, json::string_view last, json::error_code& error) {
    return on_text(last, error);
  }
  bool on_uint64(std::uint64_t, json::string_view last, json::error_code& error) {
    return on_text(last, error);
  }
  bool on_int64(std::int64_t number, json::string_view, json::error_code& error) {
    if (building()) stack_.push_int64(number);
    return finish_scalar(error);
  }
  bool on_bool(bool truth, json::error_code& error) {
    if (building()) stack_.push_bool(truth);
    return finish_scalar(error);
  }
  bool on_null(json::error_code& error) {
    if (building()) stack_.push_null();
    return finish_scalar(error);
  }

 private:
  int delivery_depth() const { return delivery_ == Delivery::ByElement ? 2 : 1; }
  bool building() const { return delivery_ != Delivery::Skip && depth_ >= delivery_depth(); }

  bool keep(json::string_view part, json::error_code& error) {
    parts_.append(part.data(), part.size());
    return parts_.size() <= kMaxText ||
           stop("a text is longer than the limit of 64 MiB; shorten it", error);
  }

  std::string_view whole(json::string_view last) {
    if (parts_.empty()) return {last.data(), last.size()};
    return parts_.append(last.data(), last.size());
  }

  bool on_text(json::string_view last, json::error_code& error) {
    if (building()) stack_.push_string(whole(last));
    return finish_scalar(error);
  }

  bool finish_scalar(json::error_code& error) {
    parts_.clear();
    if (depth_ == 1 && delivery_ == Delivery::ByElement) return not_a_list(error);
    return finish_value(error);
  }

  bool finish_value(json::error_code& error) {
    if (building() && ++values_ > kMaxValues)
      return stop("one record has more than the limit of 10 million values; remove it", error);
    if (delivery_ == Delivery::Skip || depth_ != delivery_depth()) return true;
    values_ = 0;
    try {
      visitor_.on_value(stack_.release());
    } catch (const InputError& failure) {
      // Only a parser that is stopped this way tells how far it came.
      return stop(failure.what(), error);
    }
    arena_.release();
    stack_.reset(&arena_);
    return true;
  }

  bool not_a_list(json::error_code& error) {
    return stop("a list was expected here; export the trace again", error);
  }

  bool stop(const char* complaint, json::error_code& error) {
    complaint_ = complaint;
    error = json::error::syntax;
    return false;
  }

  JsonVisitor& visitor_;
  std::vector<unsigned char> memory_ = std::vector<unsigned char>(std::size_t{1} << 16);
  json::monotonic_resource arena_{memory_.data(), memory_.size()};
  json::value_stack stack_;
  Delivery delivery_ = Delivery::Skip;
  int depth_ = 0;
  std::size_t values_ = 0;  ///< In what is being built.
  std::string parts_;       ///< Of a key, string or number that spans chunks.
  std::string complaint_;
};

constexpr std::int64_t kMaxThousandths = 4'000'000'000'000'000'000;

std::optional<std::int64_t> parse_thousandths(std::string_view text) {
  const bool negative = !text.empty() && text.front() == '-';
  if (negative) text.remove_prefix(1);
  std::int64_t exponent = 0;
  const auto is_exponent_mark = [](char letter) { return letter == 'e' || letter == 'E'; };
  const std::size_t mark = find_if(text, is_exponent_mark) - text.begin();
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

void stream_json(InputFile& file, JsonVisitor& visitor) {
  json::parse_options options;
  options.max_depth = kMaxDepth;
  // Profilers copy names into their output unchecked, and files get cut down by hand.
  options.allow_invalid_utf8 = true;
  options.allow_trailing_commas = true;
  json::basic_parser<Handler> parser(options, visitor);

  for (; !file.chunk().empty(); file.advance()) {
    const std::string_view chunk = file.chunk();
    json::error_code error;
    std::size_t used = 0;
    if (!parser.done()) used = parser.write_some(true, chunk.data(), chunk.size(), error);
    if (!parser.handler().complaint().empty()) {
      throw InputError(fmt::format("{}: {}", file.place(used), parser.handler().complaint()));
    }
    if (error) {
      throw InputError(fmt::format("{}: not valid JSON ({}); {}", file.place(used), error.message(),
                                   visitor.syntax_remedy()));
    }
    if (const std::size_t extra = chunk.find_first_not_of(" \t\r\n", used);
        extra != std::string_view::npos) {
      throw InputError(fmt::format(
          "{}: more follows the end of the JSON object; keep each rank in a file of its own",
          file.place(extra)));
    }
  }
  if (!parser.done()) {
    throw InputError(fmt::format(
        "{}: the file is truncated: it ends in the middle of the JSON; copy it again, or let the "
        "profiler finish writing",
        file.place(0)));
  }
}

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
