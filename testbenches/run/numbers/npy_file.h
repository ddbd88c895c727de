#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/base/data_type.h"

namespace inflight {

/// One array in NumPy's format, 1.0 to 3.0.
class NpyFile {
 public:
  /// Reads the header and checks the file's length against it. Throws InputError.
  explicit NpyFile(std::string path);

  const std::string& path() const { return path_; }
  /// As the header spells it: "<f4".
  const std::string& dtype() const { return dtype_; }
  /// Empty for raw bits. Bool is Uint8.
  std::optional<DataType> type() const { return type_; }
  bool is_bool() const { return dtype_.find("b1") != std::string::npos; }
  Bytes item_size() const { return item_size_; }
  const std::vector<std::int64_t>& shape() const { return shape_; }
  std::int64_t elements() const { return elements_; }

  /// Copies elements, counted in C order whatever the file's, in this machine's byte order.
  void read(std::int64_t first, std::int64_t count, std::byte* target) const;

 private:
  void parse_header(std::string_view text, Bytes offset);
  void parse_dtype();
  void check_length(Bytes length);
  void gather_fortran(const std::byte* data, std::int64_t first, std::int64_t count,
                      std::byte* target) const;

  std::string path_;
  std::string dtype_;
  std::optional<DataType> type_;
  Bytes item_size_ = 0;
  bool fortran_order_ = false;
  std::vector<std::int64_t> shape_;
  std::int64_t elements_ = 1;
  Bytes data_offset_ = 0;
};

}  // namespace inflight
