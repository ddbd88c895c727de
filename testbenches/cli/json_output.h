#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <filesystem>
#include <string>

#include "testbenches/system/output_files.h"

namespace inflight {

namespace json = boost::json;

/// The version of every JSON object that the program writes.
constexpr int kResultSchema = 1;

/// In an --out folder, it marks that the last command there did not finish.
constexpr const char* kPartialFile = "partial.json";

/// Indented, with each flat object of a list on one line, and a newline at the end.
std::string to_text(const json::value& value);

void write_json_file(const std::filesystem::path& path, const json::value& value);

}  // namespace inflight
