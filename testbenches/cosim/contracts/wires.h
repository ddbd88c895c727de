#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace inflight {

/// The values of a group of ports. Each port starts a new word, least significant bit first.
using Words = std::vector<std::uint32_t>;

struct Port {
  std::string name;
  int bits;
  int first_word;
  // How messages show it.
  int element_bits = 0;                      ///< Of a packed array.
  bool has_masks = false;                    ///< Its elements are sets of bits, and not numbers.
  std::vector<std::string_view> names = {};  ///< Of an enumeration, by value.

  int words() const { return (bits + 31) / 32; }
};

/// A group of ports: a block's static inputs, its request or its result.
struct Layout {
  std::vector<Port> ports;
  int words = 0;
};

/// Maps a struct's fields to ports. The same sequence of calls lists the ports, packs the struct or
/// unpacks it, depending on the direction.
class Wires {
 public:
  enum class Direction : std::uint8_t { List, Pack, Unpack };

  explicit Wires(Layout& layout) : direction_(Direction::List), layout_(&layout) {}
  /// To pack, `words` must be zeros.
  Wires(Direction direction, std::uint32_t* words) : direction_(direction), words_(words) {}

  bool unpacks() const { return direction_ == Direction::Unpack; }

  /// A port of up to 32 bits.
  template <class Value>
  void port(const char* name, int bits, Value& value) {
    open(name, bits);
    field(0, bits, value);
  }

  /// The same for an enumeration. `name_of` gives the name of each value up to `last`.
  template <class Value, class Namer>
  void choice(const char* name, int bits, Value& value, Value last, const Namer& name_of) {
    port(name, bits, value);
    for (int each = 0; direction_ == Direction::List && each <= static_cast<int>(last); ++each)
      layout_->ports.back().names.emplace_back(name_of(static_cast<Value>(each)));
  }
  template <class Value>
  void choice(const char* name, int bits, Value& value, std::initializer_list<const char*> names) {
    choice(name, bits, value, static_cast<Value>(names.size() - 1),
           [&](Value each) { return names.begin()[static_cast<int>(each)]; });
  }

  /// A port of `count` bytes. A shorter vector is padded with zeros.
  template <class Byte>
  void bytes(const char* name, int count, std::vector<Byte>& data) {
    open(name, 8 * count);
    if (unpacks()) {
      const auto* from = reinterpret_cast<const Byte*>(words_ + first_word_);
      data.assign(from, from + count);
    } else if (direction_ == Direction::Pack) {
      std::copy_n(data.begin(), std::min<std::size_t>(count, data.size()),
                  reinterpret_cast<Byte*>(words_ + first_word_));
    }
  }

  /// Starts a port whose parts follow with field().
  void open(const char* name, int bits) {
    first_word_ = end_word_;
    end_word_ += (bits + 31) / 32;
    if (direction_ != Direction::List) return;
    layout_->ports.push_back({name, bits, first_word_});
    layout_->words = end_word_;
  }

  void open_array(const char* name, int count, int element_bits, bool has_masks = false) {
    open(name, count * element_bits);
    if (direction_ != Direction::List) return;
    layout_->ports.back().element_bits = element_bits;
    layout_->ports.back().has_masks = has_masks;
  }

  /// Up to 32 bits of the open port, from bit `offset`.
  template <class Value>
  void field(int offset, int bits, Value& value) {
    if (direction_ == Direction::List) return;
    std::uint32_t* const word = words_ + first_word_ + offset / 32;
    const int shift = offset % 32;
    const bool spans = shift + bits > 32;
    const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
    if (unpacks()) {
      const std::uint64_t both = word[0] | (spans ? std::uint64_t{word[1]} << 32 : 0);
      value = static_cast<Value>(both >> shift & mask);
      return;
    }
    const std::uint64_t both = (static_cast<std::uint64_t>(value) & mask) << shift;
    word[0] |= static_cast<std::uint32_t>(both);
    if (spans) word[1] |= static_cast<std::uint32_t>(both >> 32);
  }

  /// The first `bits` of a std::bitset, from bit `offset` of the open port.
  template <class Bitset>
  void mask(int offset, int bits, Bitset& set) {
    for (int done = 0; done < bits; done += 32) {
      auto part = ((set >> done) & Bitset(0xffffffff)).to_ulong();
      field(offset + done, std::min(32, bits - done), part);
      if (unpacks() && part != 0) set |= Bitset(part) << done;
    }
  }

 private:
  Direction direction_;
  Layout* layout_ = nullptr;
  std::uint32_t* words_ = nullptr;
  int first_word_ = 0;
  int end_word_ = 0;
};

/// Without leading zeros.
std::string hex_of(const Port& port, const std::uint32_t* words);
/// "action_i=send lane_i=2 sizes_i={0:64,3:4154}". An array shows its elements that are not zero,
/// by index, and a mask the numbers of its bits. Other wide ports are in hexadecimal.
std::string describe(const Layout& layout, const Words& words);
/// The ports that differ and, for wide ones, the first element or bit that does.
std::string describe_difference(const Layout& layout, const Words& one, const Words& other);

}  // namespace inflight
