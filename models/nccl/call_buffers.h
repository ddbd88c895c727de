#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "models/base/units.h"

// The members' buffers in a payload run. Held whole, they would take most of its memory and time.

namespace inflight {

/// Writes `bytes` of one member's input, from `offset` on, to `data`. It may make them anew.
using CallInput = std::function<void(Bytes offset, Bytes bytes, std::byte* data)>;

/// Every member's output, which is zeros until written. Most collectives give all members the same
/// result, so pages that turn out to be equal are kept only once.
class CallOutputs {
 public:
  /// Takes each piece of a range in turn, with that piece's offset in the output.
  using Visitor = std::function<void(Bytes offset, Bytes bytes, const std::byte* data)>;

  void open(int member, Bytes size);
  void write(int member, Bytes offset, Bytes bytes, const std::byte* data);
  void read(int member, Bytes offset, Bytes bytes, std::byte* data) const;
  void visit(int member, Bytes offset, Bytes bytes, const Visitor& visitor) const;
  /// If so, the two outputs are equal.
  bool share_all_pages(int member, int other) const;

 private:
  static constexpr Bytes kPageBytes = 64 * kKiB;

  struct Page {
    std::unique_ptr<std::byte[]> data;
    Bytes size;
    Bytes unwritten;  ///< If no byte is written twice.
  };

  struct Output {
    Bytes size = 0;
    std::vector<std::shared_ptr<Page>> pages;  ///< Null until written.
  };

  /// Throws InternalError if the range is not within the output.
  template <class Action>
  void for_each_page(int member, Bytes offset, Bytes bytes, const Action& action) const;
  void share_if_equal(std::size_t index, std::shared_ptr<Page>& page);

  std::vector<Output> outputs_;
  std::vector<std::shared_ptr<Page>> first_whole_;  ///< By place in an output.
};

}  // namespace inflight
