#include "testbenches/analysis/explore/fingerprint.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/nil_generator.hpp>
#include <fstream>

#include "models/base/errors.h"

namespace inflight::explore {
namespace {

/// Each piece is hashed together with the hash so far, so where pieces end counts too.
class Digest {
 public:
  void add(const char* bytes, std::size_t count) {
    state_ = boost::uuids::name_generator_sha1(state_)(bytes, count);
  }
  std::string text() const {
    std::string digits;
    for (const std::uint8_t byte : state_) digits += fmt::format("{:02x}", byte);
    return digits;
  }

 private:
  boost::uuids::uuid state_ = boost::uuids::nil_uuid();
};

std::string stamp_of(const std::string& path) {
  struct stat status {};
  // The command itself says best what is wrong with a missing file.
  if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return "missing";
  if (!S_ISREG(status.st_mode)) {
    throw InputError(fmt::format(
        "{} is a pipe or a device, but every run must read it; save it as a file", path));
  }
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

std::string digest_of_contents(const std::string& path) {
  Digest digest;
  std::ifstream file(path, std::ios::binary);
  std::string block(std::size_t{1} << 20, '\0');
  while (file) {
    file.read(block.data(), static_cast<std::streamsize>(block.size()));
    digest.add(block.data(), file.gcount());
  }
  return digest.text();
}

}  // namespace

std::string digest_of(const Strings& words) {
  Digest digest;
  for (const std::string& word : words) digest.add(word.data(), word.size());
  return digest.text();
}

std::string Fingerprints::key_of(const RunRequest& request) {
  Strings parts = request.words;
  parts.push_back(digest_of_file(kThisProgram));
  for (const std::string& path : request.inputs)
    parts.insert(parts.end(), {path, digest_of_file(path)});
  return digest_of(parts);
}

const std::string& Fingerprints::digest_of_file(const std::string& path) {
  const std::string stamp = stamp_of(path);
  Seen& seen = files_[path];
  if (seen.stamp == stamp) return seen.digest;
  const std::string digest = digest_of_contents(path);
  if (!seen.digest.empty() && seen.digest != digest) {
    throw InputError(fmt::format(
        "{} changed meanwhile, so the runs could not be compared; give the command again", path));
  }
  seen = {stamp, digest};
  return seen.digest;
}

}  // namespace inflight::explore
