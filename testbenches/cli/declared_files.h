#pragma once

#include "testbenches/cli/commands.h"

// Tells command_files.h of the files that each command line names, before anything is read or
// written. Those that other files name follow when they are known. All throw InputError.

namespace inflight {

void declare_files(const SettingArguments& arguments);
void declare_files(const RunArguments& arguments);
void declare_files(const SimulationArguments& arguments);
void declare_files(const TraceArguments& arguments);
void declare_files(const VerifyArguments& arguments);
void declare_files(const ReportArguments& arguments);
void declare_files(const StudyArguments& arguments);

/// A file, all that are read from a folder, or all of a Chakra prefix.
void protect_inputs_at(const std::string& path, const std::string& role);

}  // namespace inflight
