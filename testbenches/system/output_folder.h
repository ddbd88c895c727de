#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace inflight {

/// An --out folder, whose top holds only what the last command there wrote. An earlier result moves
/// to previous/N when a command begins, and is removed from there once one succeeds. A hidden list
/// tells which files the program wrote and nobody has changed since, and no other is ever removed.
class OutputFolder {
 public:
  using Path = std::filesystem::path;
  using IsInput = std::function<bool(const Path&)>;

  /// Touches nothing yet. A file for which `is_input` holds is never moved or removed.
  OutputFolder(Path path, IsInput is_input);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// The names that the program gives to results there.
  static std::vector<std::string> result_names();
  /// Where the newest result that was moved aside is, if there is one.
  static std::optional<Path> newest_previous(const Path& folder);

  /// Whether it lies here, and the program wrote it.
  bool holds_result(const Path& file) const;

  /// Takes the folder, if it exists, and moves the earlier result aside. Only the first call does
  /// anything. Throws InputError.
  void begin();
  /// If the file will lie here, begins, and moves aside a user's file that has a result's name.
  /// Throws InputError.
  void make_way_for(const Path& file);
  /// Lists the file, if it lies here.
  void note_written(const Path& file);

  /// Removes the earlier results that this command's have replaced.
  void remove_replaced();
  /// Where this command has moved files that are still there.
  std::optional<Path> moved_to() const;

 private:
  /// Relative to the folder. Nothing if it lies elsewhere.
  std::optional<std::string> name_of(const Path& file) const;
  void move_aside(const std::string& name);

  Path path_;
  IsInput is_input_;
  int lock_ = -1;
  Path aside_;  ///< Empty until something is moved.
  std::set<std::string> written_;
};

}  // namespace inflight
