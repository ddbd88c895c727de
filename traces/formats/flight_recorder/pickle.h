#pragma once

#include <string_view>

#include "traces/io/json.h"

namespace inflight::flight_recorder {

/// Whether a file begins like a Python pickle of protocol 2 or later.
bool starts_like_pickle(std::string_view head);

/// Gives `visitor` a pickled dict as stream_json() would give it the same data in JSON, but without
/// any item named `skipped_key`. Only plain data is read: None, booleans, numbers, strings, lists,
/// tuples and dicts. Nothing is run. Throws InputError for any other opcode.
void stream_pickle(InputFile& file, std::string_view skipped_key, JsonVisitor& visitor);

}  // namespace inflight::flight_recorder
