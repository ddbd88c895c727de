#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace inflight {

/// The hidden file in which a folder of results lists them. It also marks the folder as one.
constexpr const char* kResultListName = ".inflight-files";

/// Hidden files that take their targets' places together, or else are removed. So a full disk, a
/// failure or a signal leaves the earlier files whole.
class FileDrafts {
 public:
  /// Hears of every file that the process writes.
  class Observer {
   public:
    /// May throw InputError, to refuse the file.
    virtual void before_drafting(const std::filesystem::path& target) = 0;
    virtual void after_publishing(const std::filesystem::path& target) = 0;

   protected:
    ~Observer() = default;
  };

  /// A failure's message ends with "choose another " and `alternative`.
  explicit FileDrafts(std::string alternative);
  ~FileDrafts();
  FileDrafts(const FileDrafts&) = delete;
  FileDrafts& operator=(const FileDrafts&) = delete;

  /// Returns where to write: a new, empty draft, or `target` itself if that is a pipe or a device.
  /// add(), write() and publish() throw InputError.
  std::filesystem::path add(const std::filesystem::path& target);
  void write(const std::filesystem::path& target, std::string_view text);
  /// `suffix` is added to each target's name.
  void publish(std::string_view suffix = "");

  /// Throws InputError for a write that failed with that errno.
  [[noreturn]] void fail(const std::filesystem::path& target, int cause) const;

  /// For a signal handler that is about to end the process.
  static void remove_all();
  /// Replaces the one observer. Null removes it.
  static void set_observer(Observer* observer);
  /// For a forked copy whose files are not wanted: from now on every draft is /dev/null.
  static void discard_all();
  static bool are_discarded();

 private:
  struct Draft {
    std::filesystem::path path;
    std::filesystem::path target;
    std::filesystem::path as_named;  ///< The target, or a link to it.
  };

  void remove() const;

  std::string alternative_;
  std::vector<Draft> drafts_;
  int process_;  ///< A forked copy must leave them alone.
  FileDrafts* newer_ = nullptr;
  FileDrafts* older_ = nullptr;
};

}  // namespace inflight
