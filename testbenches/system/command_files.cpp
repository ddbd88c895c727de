#include "testbenches/system/command_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <map>
#include <optional>

#include "models/base/errors.h"
#include "models/base/file_drafts.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "testbenches/system/output_folder.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStandardOutput = "/dev/stdout";

/// The same for all names of one file, also if it is yet to be made. Empty for a folder, and for a
/// device such as /dev/null, which any number may share.
std::string identity_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode) || S_ISCHR(status.st_mode)) return "";
    return fmt::format("{}:{}", status.st_dev, status.st_ino);
  }
  std::error_code failure;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, failure), failure);
  if (failure) return "";
  // It may lead through a folder that is yet to be made, and back out.
  if (fs::exists(real, failure)) return identity_of(real);
  // A loop of links has failed above.
  if (fs::is_symlink(real, failure))
    return identity_of(real.parent_path() / fs::read_symlink(real, failure));
  return real;
}

class CommandFiles final : public FileDrafts::Observer {
 public:
  CommandFiles() { FileDrafts::set_observer(this); }
  ~CommandFiles() { FileDrafts::set_observer(nullptr); }
  CommandFiles(const CommandFiles&) = delete;
  CommandFiles& operator=(const CommandFiles&) = delete;

  void add_input(const fs::path& path, const std::string& role) {
    std::error_code absent;
    const std::string identity = fs::exists(path, absent) ? identity_of(path) : "";
    if (identity.empty()) return;
    inputs_.try_emplace(identity, fmt::format("{}, which is read for {}", path.string(), role));
    if (const auto output = outputs_.find(identity); output != outputs_.end())
      refuse_if_input(identity, output->second);
  }

  void add_output(const fs::path& path, const std::string& description) {
    const std::string identity = identity_of(path);
    if (identity.empty()) return;
    refuse_if_input(identity, description);
    if (const auto [other, is_new] = outputs_.try_emplace(identity, description); !is_new) {
      refuse(fmt::format("{} and {} are the same file; give each output a name of its own",
                         other->second, description));
    }
  }

  void use_folder(const fs::path& path, bool replaces_result) {
    folder_.emplace(path,
                    [this](const fs::path& file) { return inputs_.count(identity_of(file)) > 0; });
    replaces_result_ = replaces_result;
  }

  bool is_earlier_result(const fs::path& path) const {
    return replaces_result_ && folder_->holds_result(path);
  }

  void begin() {
    repeat_refusal();
    if (replaces_result_) folder_->begin();
  }

  std::string end(bool has_succeeded) {
    // Such a command was wrong about the files themselves, so they all stay where they are.
    if (!replaces_result_ || !refusal_.empty()) return "";
    try {
      folder_->begin();
    } catch (const InputError&) {
      // The folder is busy or cannot be written, and the command's own error says more.
      return "";
    }
    if (has_succeeded) folder_->remove_replaced();
    const std::optional<fs::path> aside = folder_->moved_to();
    if (!aside) return "";
    return fmt::format("{} now in {}",
                       has_succeeded ? "earlier files that are no part of this result are"
                                     : "the earlier result is",
                       aside->string());
  }

  bool names_standard_output = false;

 private:
  void before_drafting(const fs::path& target) override {
    repeat_refusal();
    refuse_if_input(identity_of(target), "the output " + target.string());
    if (replaces_result_) folder_->make_way_for(target);
  }

  void after_publishing(const fs::path& target) override {
    if (folder_) folder_->note_written(target);
  }

  void refuse_if_input(const std::string& identity, const std::string& output) {
    const auto input = inputs_.find(identity);
    if (input == inputs_.end()) return;
    refuse(fmt::format("{} would overwrite {}; choose another place for the output", output,
                       input->second));
  }

  [[noreturn]] void refuse(const std::string& message) {
    refusal_ = message;
    throw InputError(message);
  }

  /// A sweep takes a refusal for the failure of one point, and would go on to write.
  void repeat_refusal() const {
    if (!refusal_.empty()) throw InputError(refusal_);
  }

  // Each maps the identity of a file to its description.
  std::map<std::string, std::string> inputs_;
  std::map<std::string, std::string> outputs_;
  std::optional<OutputFolder> folder_;
  bool replaces_result_ = false;
  std::string refusal_;
};

CommandFiles& command_files() {
  static CommandFiles files;
  return files;
}

}  // namespace

void protect_input(const fs::path& path, const std::string& role) {
  command_files().add_input(path, role);
}

void protect_found_input(const fs::path& path, const std::string& role) {
  if (identity_of(path) != identity_of(kStandardOutput) && !command_files().is_earlier_result(path))
    protect_input(path, role);
}

void protect_paths_in(const Settings& settings) {
  for (const Settings::Entry& entry : settings.entries()) {
    if (entry.is_path) protect_input(entry.text(), entry.spec.key);
  }
}

void claim_output(const fs::path& path, const std::string& role) {
  if (path == kStandardOutput || path == "/dev/fd/1") command_files().names_standard_output = true;
  command_files().add_output(path, fmt::format("{} {}", role, path.string()));
}

void claim_standard_output() {
  std::error_code closed;
  if (!command_files().names_standard_output && fs::is_regular_file(kStandardOutput, closed))
    command_files().add_output(kStandardOutput, "standard output");
}

void claim_output_folder(const fs::path& folder, const std::vector<std::string>& names) {
  command_files().use_folder(folder, true);
  for (const std::string& name : names)
    command_files().add_output(folder / name, fmt::format("{} in --out {}", name, folder.string()));
}

void add_to_result_in(const fs::path& folder) { command_files().use_folder(folder, false); }

void begin_result() { command_files().begin(); }

std::string end_result(bool has_succeeded) { return command_files().end(has_succeeded); }

}  // namespace inflight
