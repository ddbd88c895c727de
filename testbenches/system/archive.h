#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <vector>

namespace inflight {

/// Carries values, bit for bit, from a forked copy of this process back to it. The same call packs
/// them in the copy and unpacks them here. A struct that is not trivially copyable needs a function
/// `archive_fields(Archive&, T&)` in its own namespace.
class Archive {
 public:
  /// To pack.
  Archive() = default;
  /// To unpack.
  explicit Archive(std::string bytes) : bytes_(std::move(bytes)), unpacks_(true) {}

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

  const std::string& bytes() const { return bytes_; }

  template <class... Values>
  static std::string packed(Values&... values) {
    Archive archive;
    archive(values...);
    return std::move(archive.bytes_);
  }

 private:
  template <class Value>
  void transfer(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      transfer_bytes(&value, sizeof(Value));
    } else {
      archive_fields(*this, value);
    }
  }

  void transfer(std::string& text) {
    transfer_size(text);
    transfer_bytes(text.data(), text.size());
  }

  template <class Item>
  void transfer(std::vector<Item>& items) {
    transfer_size(items);
    for (Item& item : items) transfer(item);
  }

  template <class First, class Second>
  void transfer(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class Key, class Value>
  void transfer(std::map<Key, Value>& map) {
    std::vector<std::pair<Key, Value>> items(map.begin(), map.end());
    transfer(items);
    map = {items.begin(), items.end()};
  }

  template <class Sequence>
  void transfer_size(Sequence& sequence) {
    std::size_t size = sequence.size();
    transfer(size);
    sequence.resize(size);
  }

  void transfer_bytes(void* data, std::size_t size) {
    if (unpacks_) {
      position_ += bytes_.copy(static_cast<char*>(data), size, position_);
    } else {
      bytes_.append(static_cast<const char*>(data), size);
    }
  }

  std::string bytes_;
  bool unpacks_ = false;
  std::size_t position_ = 0;
};

}  // namespace inflight
