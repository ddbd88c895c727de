#include "models/base/file_drafts.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <random>
#include <utility>

#include "models/base/errors.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

FileDrafts* newest = nullptr;
FileDrafts::Observer* draft_observer = nullptr;
bool discards_drafts = false;

/// It may lead to a regular file, which a shell has opened and perhaps appends to.
bool is_open_stream(const fs::path& path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.parent_path() == "/dev/fd";
}

/// While it exists, no signal handler sees a list half changed, or some files replaced and others
/// not.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// A process id alone is not unique among the nodes of a cluster that share a folder.
std::string next_name() {
  static const unsigned int tag = std::random_device()();
  static std::int64_t count = 0;
  return fmt::format(".inflight-{}-{:x}-{}.draft", getpid(), tag, count++);
}

}  // namespace

FileDrafts::FileDrafts(std::string alternative)
    : alternative_(std::move(alternative)), process_(getpid()) {
  const HeldSignals held;
  older_ = std::exchange(newest, this);
  if (older_ != nullptr) older_->newer_ = this;
}

FileDrafts::~FileDrafts() {
  const HeldSignals held;
  remove();
  (newer_ != nullptr ? newer_->older_ : newest) = older_;
  if (older_ != nullptr) older_->newer_ = newer_;
}

fs::path FileDrafts::add(const fs::path& target) {
  if (discards_drafts) return "/dev/null";
  if (draft_observer != nullptr) draft_observer->before_drafting(target);
  std::error_code failure;
  const fs::file_status status = fs::status(target, failure);
  if (target.empty()) fail(target, ENOENT);
  if (fs::is_directory(status) || !target.has_filename()) fail(target, EISDIR);
  if (fs::exists(status) && access(target.c_str(), W_OK) != 0) fail(target, errno);
  if (fs::is_other(status) || is_open_stream(target)) return target;
  // A link is written through, and stays a link.
  fs::path resolved = target;
  for (int links = 0; fs::is_symlink(resolved, failure); ++links) {
    if (links == kMaxLinks) fail(target, ELOOP);
    resolved = resolved.parent_path() / fs::read_symlink(resolved, failure);
  }
  fs::path draft = resolved.parent_path() / next_name();
  const HeldSignals held;
  if (!std::ofstream(draft)) fail(target, errno);
  drafts_.push_back({draft, resolved, target});
  if (fs::exists(status)) fs::permissions(draft, status.permissions(), failure);
  return draft;
}

void FileDrafts::write(const fs::path& target, std::string_view text) {
  std::ofstream file(add(target), std::ios::binary | std::ios::app);
  file << text;
  file.close();
  if (!file) fail(target, errno);
}

void FileDrafts::publish(std::string_view suffix) {
  const HeldSignals held;
  for (const Draft& draft : drafts_) {
    const fs::path target = fs::path(draft.target) += suffix;
    if (std::rename(draft.path.c_str(), target.c_str()) != 0) fail(target, errno);
    if (draft_observer != nullptr)
      draft_observer->after_publishing(fs::path(draft.as_named) += suffix);
  }
  drafts_.clear();
}

void FileDrafts::fail(const fs::path& target, int cause) const {
  throw InputError(fmt::format("{}: cannot be written ({}); choose another {}", target.string(),
                               std::generic_category().message(cause != 0 ? cause : EIO),
                               alternative_));
}

void FileDrafts::remove() const {
  if (process_ != getpid()) return;
  for (const Draft& draft : drafts_) unlink(draft.path.c_str());
}

void FileDrafts::remove_all() {
  for (const FileDrafts* each = newest; each != nullptr; each = each->older_) each->remove();
}

void FileDrafts::set_observer(Observer* observer) { draft_observer = observer; }

void FileDrafts::discard_all() { discards_drafts = true; }

bool FileDrafts::are_discarded() { return discards_drafts; }

}  // namespace inflight
