#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/base/random.h"
#include "models/base/reduce_op.h"
#include "testbenches/run/numbers/npy_file.h"

namespace inflight {

/// Seeded input for `member`. Floats are like gradients: finite, of either sign, and spread over
/// many binades, so that additions round. Logical operators get mostly true or mostly false
/// elements, and minloc and maxloc get many ties, with `member` as the index. `data` gets
/// the tensor's bytes from `offset` on, and `random` is left behind them.
void fill_tensor(RandomStream& random, DataType type, ReduceOp op, int member, std::byte* data,
                 Bytes bytes, Bytes offset = 0);

/// The user's .npy tensors: one file whose first axis is the rank (a 1-D file is one rank), or a
/// folder of one file a rank, in natural order. Values are read when asked for.
class UserTensors {
 public:
  /// Checks every header, and throws InputError for a bad one.
  explicit UserTensors(const std::string& path);

  /// Empty for raw bits (V1, V2), as ml_dtypes saves bf16 and fp8.
  std::optional<DataType> type() const { return arrays_.front().type(); }
  int members() const { return members_; }
  /// Of each member.
  std::int64_t elements() const { return elements_; }

  /// The member's first bytes / element_size(type, op) values, rounded to nearest even. Throws
  /// InputError if they are not there, or if one is out of the type's range or, for an integer
  /// type, not whole.
  void fill(DataType type, ReduceOp op, int member, std::byte* data, Bytes bytes) const;

 private:
  std::string path_;
  bool is_folder_;
  std::vector<NpyFile> arrays_;
  int members_;
  std::int64_t elements_;
};

}  // namespace inflight
