#include "traces/formats/flight_recorder/pickle.h"

#include <fmt/core.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "models/base/units.h"

namespace inflight::flight_recorder {
namespace {

/// About 150,000 entries with their stack frames, in under 2 GB.
constexpr std::int64_t kMaxOpcodes = 20'000'000;
constexpr std::uint64_t kMaxTextBytes = 256 * kMiB;
constexpr int kMaxNesting = 32;
/// How many values and characters a byte of the file may stand for. A dump needs about four.
constexpr std::int64_t kMaxExpansion = 64;
constexpr std::int64_t kMaxRecordSize = 10'000'000;

/// As Python's pickletools names them. PyTorch writes protocol 2. Python writes the later ones, and
/// Append and SetItem, when a dump is loaded and saved again.
enum class Opcode : std::uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  BinFloat = 'G',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Proto = 0x80,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
  ShortBinUnicode = 0x8c,
  Memoize = 0x94,
  Frame = 0x95,
};

/// Texts and containers are held by number, so that a second reference to one costs nothing.
struct Pickled {
  enum class Kind : std::uint8_t { None, Bool, Integer, Float, Text, List, Dict };

  Kind kind = Kind::None;
  std::int64_t bits = 0;  ///< The value, or an index into Pickle::texts or Pickle::containers.
};

struct Pickle {
  Pickled root;
  std::vector<std::string> texts;
  std::vector<std::vector<Pickled>> containers;  ///< A dict's keys and values alternate.
  std::int64_t file_bytes = 0;
};

class Unpickler {
 public:
  explicit Unpickler(InputFile& file) : file_(file), rest_(file.chunk()) {}

  Pickle run() {
    for (std::int64_t count = 0;; ++count) {
      opcode_offset_ = pickle_.file_bytes;
      if (count == kMaxOpcodes)
        fail("the pickle has more than the limit of 20 million values; dump it as JSON");
      const auto opcode = static_cast<Opcode>(take_byte());
      if (opcode == Opcode::Stop) break;
      step(opcode);
    }
    require(stack_.size() == 1 && marks_.empty() && stack_.back().kind == Kind::Dict);
    if (refill()) fail("more follows the end of the pickle; keep each dump in a file of its own");
    pickle_.root = stack_.back();
    return std::move(pickle_);
  }

 private:
  using Kind = Pickled::Kind;

  void step(Opcode opcode) {
    switch (opcode) {
      case Opcode::Proto:
        take_number(1);
        return;
      case Opcode::Frame:
        take_number(8);
        return;
      case Opcode::Mark:
        return marks_.push_back(stack_.size());
      case Opcode::None:
        return push(Kind::None, 0);
      case Opcode::NewTrue:
        return push(Kind::Bool, 1);
      case Opcode::NewFalse:
        return push(Kind::Bool, 0);
      case Opcode::BinInt1:
        return push(Kind::Integer, take_number(1));
      case Opcode::BinInt2:
        return push(Kind::Integer, take_number(2));
      case Opcode::BinInt:
        return push_signed(4);
      case Opcode::Long1:
        return push_signed(take_byte());
      case Opcode::BinFloat:
        return push(Kind::Float, __builtin_bswap64(take_number(8)));
      case Opcode::ShortBinUnicode:
        return push_text(take_number(1));
      case Opcode::BinUnicode:
        return push_text(take_number(4));
      case Opcode::EmptyDict:
        return push_container(Kind::Dict, {});
      case Opcode::EmptyList:
      case Opcode::EmptyTuple:
        return push_container(Kind::List, {});
      case Opcode::Tuple1:
        return push_container(Kind::List, pop(1));
      case Opcode::Tuple2:
        return push_container(Kind::List, pop(2));
      case Opcode::Tuple3:
        return push_container(Kind::List, pop(3));
      case Opcode::Tuple:
        return push_container(Kind::List, pop_to_mark());
      case Opcode::Append:
        return extend(Kind::List, pop(1));
      case Opcode::Appends:
        return extend(Kind::List, pop_to_mark());
      case Opcode::SetItem:
        return extend(Kind::Dict, pop(2));
      case Opcode::SetItems:
        return extend(Kind::Dict, pop_to_mark());
      case Opcode::BinPut:
        return remember(take_number(1));
      case Opcode::LongBinPut:
        return remember(take_number(4));
      case Opcode::Memoize:
        return remember(memo_.size());
      case Opcode::BinGet:
        return recall(take_number(1));
      case Opcode::LongBinGet:
        return recall(take_number(4));
      default:
        fail(fmt::format(
            "the pickle has the opcode 0x{:02x}, which is not plain data and could run code; give "
            "the dump as PyTorch's flight recorder wrote it",
            static_cast<int>(opcode)));
    }
  }

  [[noreturn]] void fail(std::string_view cause_and_remedy) const {
    throw InputError(
        fmt::format("{}: byte {}: {}", file_.path(), opcode_offset_, cause_and_remedy));
  }

  void require(bool is_sound) const {
    if (!is_sound) fail("the pickle is damaged, or is no dump; copy it again");
  }

  bool refill() {
    if (rest_.empty()) {
      file_.advance();
      rest_ = file_.chunk();
    }
    return !rest_.empty();
  }

  std::uint8_t take_byte() {
    if (!refill()) {
      fail(
          "the file is truncated: it ends in the middle of the pickle; copy it again, or let "
          "PyTorch finish writing");
    }
    const auto byte = static_cast<std::uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    ++pickle_.file_bytes;
    return byte;
  }

  /// Little-endian.
  std::uint64_t take_number(int bytes) {
    std::uint64_t number = 0;
    for (int index = 0; index < bytes; ++index) number |= std::uint64_t{take_byte()} << (8 * index);
    return number;
  }

  void push(Kind kind, std::uint64_t bits) {
    stack_.push_back({kind, static_cast<std::int64_t>(bits)});
  }

  void push_signed(int bytes) {
    if (bytes > 8) fail("a number has more than 64 bits; dump the recorder again");
    const std::uint64_t sign = bytes == 0 ? 0 : std::uint64_t{1} << (8 * bytes - 1);
    push(Kind::Integer, (take_number(bytes) ^ sign) - sign);
  }

  void push_text(std::uint64_t length) {
    text_bytes_ += length;
    if (text_bytes_ > kMaxTextBytes)
      fail("the pickle has more than the limit of 256 MiB of text; dump it as JSON");
    push(Kind::Text, pickle_.texts.size());
    std::string& text = pickle_.texts.emplace_back();
    while (text.size() < length) text += static_cast<char>(take_byte());
  }

  void push_container(Kind kind, std::vector<Pickled> items) {
    push(kind, pickle_.containers.size());
    pickle_.containers.push_back(std::move(items));
  }

  /// How many values lie above the latest mark.
  std::size_t reachable() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  std::vector<Pickled> pop(std::size_t count) {
    require(count <= reachable());
    std::vector<Pickled> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<Pickled> pop_to_mark() {
    require(!marks_.empty());
    std::vector<Pickled> items = pop(reachable());
    marks_.pop_back();
    return items;
  }

  void extend(Kind kind, const std::vector<Pickled>& items) {
    require(reachable() > 0 && stack_.back().kind == kind);
    require(kind == Kind::List || items.size() % 2 == 0);
    std::vector<Pickled>& container = pickle_.containers[stack_.back().bits];
    container.insert(container.end(), items.begin(), items.end());
  }

  void remember(std::uint64_t key) {
    require(reachable() > 0);
    memo_[key] = stack_.back();
  }

  void recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    require(found != memo_.end());
    stack_.push_back(found->second);
  }

  InputFile& file_;
  std::string_view rest_;
  Pickle pickle_;
  std::vector<Pickled> stack_;
  std::vector<std::size_t> marks_;  ///< Heights of the stack.
  std::unordered_map<std::uint64_t, Pickled> memo_;
  std::int64_t opcode_offset_ = 0;
  std::uint64_t text_bytes_ = 0;
};

/// Spells references out. A small pickle can stand for an endless or enormous value that way.
class JsonMaker {
 public:
  JsonMaker(const Pickle& pickle, std::string_view skipped_key)
      : pickle_(pickle), skipped_key_(skipped_key), budget_(pickle.file_bytes * kMaxExpansion) {}

  boost::json::value make_record(Pickled value) {
    record_size_ = 0;
    return make(value, 0);
  }

  /// Empty unless it is a string or an integer.
  std::string make_key(Pickled key) {
    if (key.kind == Kind::Integer) return std::to_string(key.bits);
    if (key.kind != Kind::Text) return {};
    spend(pickle_.texts[key.bits].size());
    return pickle_.texts[key.bits];
  }

 private:
  using Kind = Pickled::Kind;

  void spend(std::size_t size) {
    budget_ -= static_cast<std::int64_t>(size) + 1;
    record_size_ += static_cast<std::int64_t>(size) + 1;
    if (budget_ < 0 || record_size_ > kMaxRecordSize)
      refuse("repeats its parts beyond all measure");
  }

  [[noreturn]] static void refuse(std::string_view cause) {
    throw InputError(fmt::format(
        "the pickle {}, which no dump does; give it as PyTorch's flight recorder wrote it", cause));
  }

  boost::json::value make(Pickled value, int depth) {
    if (depth > kMaxNesting) refuse("holds itself or is nested too deeply");
    spend(0);
    switch (value.kind) {
      case Kind::None:
        return nullptr;
      case Kind::Bool:
        return value.bits != 0;
      case Kind::Integer:
        return value.bits;
      case Kind::Float: {
        double number = 0;
        std::memcpy(&number, &value.bits, sizeof number);
        return boost::json::string(fmt::format("{}", number));
      }
      case Kind::Text:
        return boost::json::string(make_key(value));
      case Kind::List: {
        boost::json::array list;
        for (const Pickled item : pickle_.containers[value.bits])
          list.push_back(make(item, depth + 1));
        return list;
      }
      case Kind::Dict:
        break;
    }
    boost::json::object dict;
    const std::vector<Pickled>& items = pickle_.containers[value.bits];
    for (std::size_t index = 0; index < items.size(); index += 2) {
      const std::string key = make_key(items[index]);
      if (key != skipped_key_) dict[key] = make(items[index + 1], depth + 1);
    }
    return dict;
  }

  const Pickle& pickle_;
  std::string_view skipped_key_;
  std::int64_t budget_;
  std::int64_t record_size_ = 0;
};

}  // namespace

bool starts_like_pickle(std::string_view head) {
  return head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

void stream_pickle(InputFile& file, std::string_view skipped_key, JsonVisitor& visitor) {
  const Pickle pickle = Unpickler(file).run();
  JsonMaker maker(pickle, skipped_key);
  const std::vector<Pickled>& items = pickle.containers[pickle.root.bits];
  std::string place;
  try {
    for (std::size_t index = 0; index < items.size(); index += 2) {
      const std::string key = maker.make_key(items[index]);
      const JsonVisitor::Delivery delivery = visitor.on_key(key);
      if (delivery == JsonVisitor::Delivery::Skip) continue;
      const Pickled value = items[index + 1];
      place = key + ": ";
      if (delivery == JsonVisitor::Delivery::Whole) {
        visitor.on_value(maker.make_record(value));
        continue;
      }
      if (value.kind != Pickled::Kind::List)
        throw InputError("a list was expected here; dump the recorder again");
      std::size_t number = 0;
      for (const Pickled element : pickle.containers[value.bits]) {
        place = fmt::format("{}[{}]: ", key, number++);
        visitor.on_value(maker.make_record(element));
      }
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}{}", file.path(), place, error.what()));
  }
}

}  // namespace inflight::flight_recorder
