#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace inflight::mutation {

/// One fault in one file.
struct Mutant {
  std::string file;
  int line;
  std::size_t offset;
  std::size_t length;
  std::string replacement;
  /// The lines that change, before and after, without comments and with single spaces. With the
  /// file's name, without its folder, they name the fault, whatever is edited around it.
  std::string from;
  std::string to;

  std::string key() const { return file.substr(file.rfind('/') + 1) + "\n" + from + "\n" + to; }
  std::string planted_in(std::string source) const {
    return source.replace(offset, length, replacement);
  }
};

/// Every fault that the rules give, in order of position. They apply to assigned and returned
/// values, conditions and what drives an instance's inputs; not to sizes or loop bounds.
std::vector<Mutant> mutants_of(const std::string& file, const std::string& source);

/// Each one's rank depends on the seed and its own key alone, so that an edit of the RTL leaves the
/// rest of a sample as it was.
void shuffle(std::vector<Mutant>& mutants, std::uint64_t seed);

}  // namespace inflight::mutation
