#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "tests/support/files.h"
#include "traces/formats/chakra/wire.h"

namespace inflight::testing {

/// A Chakra node. The schema's numbers are spelled out, so that the reader's are checked.
class EtNode {
 public:
  EtNode(std::uint64_t id, int type, const std::string& name = "work") {
    if (id != 0) number(1, id);
    bytes(2, name).number(3, type);
  }

  EtNode& number(int field, std::uint64_t value) {
    chakra::put_number(fields_, field, value);
    return *this;
  }
  EtNode& bytes(int field, const std::string& value) {
    chakra::put_bytes(fields_, field, value);
    return *this;
  }
  EtNode& after(std::uint64_t id) { return number(5, id); }
  EtNode& inside(std::uint64_t id) { return number(4, id); }
  EtNode& lasts(std::uint64_t microseconds) { return number(7, microseconds); }
  EtNode& on_host() { return with("is_cpu_op", 1, 27); }
  EtNode& inputs(const std::string& values, const std::string& types = "") {
    std::string message;
    chakra::put_bytes(message, 1, values);
    chakra::put_bytes(message, 3, types);
    return bytes(8, message);
  }
  /// `value` is an encoded field.
  EtNode& with_encoded(const std::string& name, const std::string& value) {
    std::string message;
    chakra::put_bytes(message, 1, name);
    return bytes(10, message + value);
  }
  EtNode& with(const std::string& name, std::int64_t value, int field = 9) {
    std::string encoded;
    chakra::put_number(encoded, field, value);
    return with_encoded(name, encoded);
  }
  EtNode& with(const std::string& name, const std::string& value, int field = 29) {
    std::string encoded;
    chakra::put_bytes(encoded, field, value);
    return with_encoded(name, encoded);
  }

  std::string record() const {
    std::string length;
    chakra::put_varint(length, fields_.size());
    return length + fields_;
  }

 private:
  std::string fields_;
};

inline EtNode et_compute(int id, int microseconds, const std::string& name = "work") {
  return EtNode(id, 4, name).lasts(microseconds);
}

inline EtNode et_collective(int id, std::int64_t size = 1024, int comm_type = 0) {
  return EtNode(id, 7).with("comm_type", comm_type).with("comm_size", size);
}

inline std::string et_file(const std::vector<EtNode>& nodes, bool has_header = true) {
  std::string file = has_header ? "\x07\x0a\x05"
                                  "0.0.4"
                                : "";
  for (const EtNode& node : nodes) file += node.record();
  return file;
}

/// Returns the prefix.
inline std::string write_et_files(const ScratchFolder& folder,
                                  const std::vector<std::string>& ranks) {
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    folder.write(fmt::format("job.{}.et", rank), ranks[rank]);
  }
  return (folder.path() / "job").string();
}

}  // namespace inflight::testing
