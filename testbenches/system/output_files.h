#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace inflight {

/// Makes the folder and checks that it takes files. Throws InputError.
void prepare_output_folder(const std::filesystem::path& folder, const std::string& flag = "--out");

/// The same for a file's folder, and checks that the file may be replaced.
void prepare_output_file(const std::filesystem::path& path, const std::string& flag);

/// Replaces the file in one step, so that a failure leaves the earlier one whole.
void write_text_file(const std::filesystem::path& path, const std::string& text,
                     const std::string& flag);

/// The same for several files, by name: it replaces all of them or none.
void write_text_files(const std::filesystem::path& folder,
                      const std::map<std::string, std::string>& texts, const std::string& flag);

/// Tries every save and then prints, even if some of them fail. Throws the first InputError at the
/// end.
void save_and_print(const std::vector<std::function<void()>>& saves, const std::string& text);

/// What was written there. Empty if it cannot be read.
std::string read_back(const std::filesystem::path& path);

}  // namespace inflight
