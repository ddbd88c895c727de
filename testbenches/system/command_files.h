#pragma once

#include <filesystem>
#include <string>
#include <vector>

// The files that this process's command reads and writes. No output may be an input or another
// output, however they are spelled. Whichever of two such is declared second throws InputError, and
// so does a draft for an input. `role` is the flag or the setting that named the file.

namespace inflight {

class Settings;

void protect_input(const std::filesystem::path& path, const std::string& role);
/// For a file that may only happen to lie in a folder that is read. It is no input if it is
/// standard output, or an earlier result in the --out folder.
void protect_found_input(const std::filesystem::path& path, const std::string& role);
/// Every file that a setting names.
void protect_paths_in(const Settings& settings);

void claim_output(const std::filesystem::path& path, const std::string& role);
/// If it is redirected to a file. Call it after the other claims.
void claim_standard_output();

/// Makes it the command's OutputFolder, in which it will write `names`.
void claim_output_folder(const std::filesystem::path& folder,
                         const std::vector<std::string>& names);
/// What the command writes in that folder will belong to the result that is there.
void add_to_result_in(const std::filesystem::path& folder);

/// Moves an earlier result in the --out folder aside. Call it once all inputs are protected. The
/// first draft in that folder does it otherwise. Throws InputError.
void begin_result();
/// Once the command has ended. Returns a line for the user, or an empty one.
std::string end_result(bool has_succeeded);

}  // namespace inflight
