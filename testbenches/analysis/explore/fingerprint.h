#pragma once

#include <map>
#include <string>

#include "testbenches/system/shell_words.h"

namespace inflight::explore {

/// This program, even if its file has been replaced since it started.
constexpr const char* kThisProgram = "/proc/self/exe";

/// A simulating command, with every file that it reads.
struct RunRequest {
  Strings words;
  Strings inputs;
};

/// 32 hexadecimal digits of SHA-1.
std::string digest_of(const Strings& words);

/// Names a run by all that its result depends on: its words, its inputs' contents and this build.
class Fingerprints {
 public:
  /// Throws InputError for an input that is a pipe, or has changed since it was first seen.
  std::string key_of(const RunRequest& request);

 private:
  struct Seen {
    std::string stamp;
    std::string digest;
  };

  const std::string& digest_of_file(const std::string& path);

  std::map<std::string, Seen> files_;
};

}  // namespace inflight::explore
