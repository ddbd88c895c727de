#include <fmt/core.h>

#include <filesystem>
#include <limits>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/run/numbers/float_format.h"
#include "testbenches/run/numbers/tensors.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

std::vector<NpyFile> open_folder(const std::string& folder) {
  std::vector<std::pair<std::string, std::string>> keyed_paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name[0] == '.' || lower_case(entry->path().extension().string()) != ".npy") continue;
    keyed_paths.emplace_back(natural_key(name), entry->path());
  }
  if (error || keyed_paths.empty()) {
    throw InputError(fmt::format("{}: {}; name a .npy file, or a folder of one for each rank",
                                 folder, error ? error.message() : "the folder has no .npy file"));
  }
  std::sort(keyed_paths.begin(), keyed_paths.end());
  std::vector<NpyFile> files;
  for (const auto& [key, path] : keyed_paths) {
    const NpyFile& file = files.emplace_back(path);
    const NpyFile& first = files.front();
    if (file.type() == first.type() && file.item_size() == first.item_size() &&
        file.elements() == first.elements()) {
      continue;
    }
    throw InputError(fmt::format(
        "{}: it has {} of '{}', but {} has {} of '{}'; keep only the ranks' tensors in the "
        "folder, all of one size and dtype",
        path, counted(file.elements(), "element"), file.dtype(), first.path(), first.elements(),
        first.dtype()));
  }
  return files;
}

/// The type whose values the file holds, when `wanted` is asked for.
DataType stored_type(const NpyFile& file, DataType wanted) {
  const std::optional<DataType> stored = file.type();
  const bool same_size = file.item_size() == size_of(wanted);
  if (!stored && !same_size) {
    throw InputError(fmt::format(
        "{}: dtype '{}': raw bits of {} cannot be {}; ask for the type that was saved, or save "
        "array.astype(numpy.float32)",
        file.path(), file.dtype(), counted(file.item_size(), "byte"), name_of(wanted)));
  }
  // People save the types that NumPy lacks by viewing them as integers.
  const bool numpy_lacks = wanted == DataType::Bf16 || (is_float(wanted) && size_of(wanted) == 1);
  if (stored && !is_float(*stored) && same_size && numpy_lacks && !file.is_bool()) {
    throw InputError(
        fmt::format("{}: dtype '{}': these could be whole numbers or the bits of {} values; save "
                    "array.view('V{}') for bits, or array.astype(numpy.float32) for numbers",
                    file.path(), file.dtype(), name_of(wanted), file.item_size()));
  }
  return stored.value_or(wanted);
}

bool is_signed(DataType integer) { return name_of(integer)[0] != 'u'; }

/// Long double holds every value of every type exactly.
long double read_value(DataType type, const std::byte* element) {
  if (is_float(type)) {
    double value = 0;
    FloatFormat::of(type).decode(element, 0, 1, &value);
    return value;
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(type));
  if (!is_signed(type)) return bits;
  const Bytes unused = 64 - 8 * size_of(type);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

/// Returns whether the value fits.
bool write_float(DataType type, long double value, std::byte* element) {
  const FloatFormat& format = FloatFormat::of(type);
  const double nearest = format.nearest(value);
  format.encode(&nearest, 1, element, 0);
  return !std::isinf(nearest) || (std::isinf(value) && type != DataType::Fp8E4m3);
}

/// Returns whether the value fits.
bool write_integer(DataType type, long double value, std::byte* element) {
  if (!(value >= -0x1p63L && value < 0x1p64L)) return false;
  const std::uint64_t bits =
      value < 0 ? static_cast<std::int64_t>(value) : static_cast<std::uint64_t>(value);
  std::memcpy(element, &bits, size_of(type));
  return read_value(type, element) == value;
}

}  // namespace

UserTensors::UserTensors(const std::string& path) : path_(path) {
  std::error_code reported_on_opening;
  is_folder_ = fs::is_directory(path, reported_on_opening);
  arrays_ = is_folder_ ? open_folder(path) : std::vector{NpyFile(path)};
  const NpyFile& first = arrays_.front();
  const std::int64_t rows = !is_folder_ && first.shape().size() > 1 ? first.shape()[0] : 1;
  if (rows > std::numeric_limits<int>::max()) {
    throw InputError(
        fmt::format("{}: shape: {} ranks are too many; make the rank the first axis", path, rows));
  }
  members_ = static_cast<int>(rows * arrays_.size());
  elements_ = first.elements() / rows;
}

void UserTensors::fill(DataType type, ReduceOp op, int member, std::byte* data, Bytes bytes) const {
  const Bytes stride = element_size(type, op);
  if (bytes % stride != 0) {
    throw InternalError(fmt::format("{} bytes are not whole elements of {}", bytes, stride));
  }
  const std::int64_t count = bytes / stride;
  if (member < 0 || member >= members()) {
    throw InputError(fmt::format(
        "{}: there is no tensor for rank {}, only for {}; run with fewer ranks, or {}", path_,
        member, counted(members(), "rank"),
        is_folder_ ? "add a file for each" : "save an array whose first axis is the rank"));
  }
  if (count > elements()) {
    throw InputError(fmt::format(
        "{}: rank {} has {}, and the run needs {}; use at most {} bytes a rank, or larger tensors",
        path_, member, counted(elements(), "element"), count, elements() * stride));
  }
  const NpyFile& file = arrays_[is_folder_ ? member : 0];
  const std::int64_t first = is_folder_ ? 0 : member * elements();
  const DataType stored = stored_type(file, type);
  if (stored == type && !carries_index(op)) return file.read(first, count, data);

  std::vector<std::byte> items(count * file.item_size());
  file.read(first, count, items.data());
  std::fill_n(data, bytes, std::byte{0});
  const auto write = is_float(type) ? write_float : write_integer;
  const std::int32_t index = member;
  for (std::int64_t i = 0; i < count; ++i, data += stride) {
    if (carries_index(op)) std::memcpy(data + stride / 2, &index, sizeof index);
    const long double value = read_value(stored, &items[i * file.item_size()]);
    if (write(type, value, data)) continue;
    throw InputError(fmt::format(
        "{}: rank {}, element {}: {} does not fit {}; ask for {}, or {} the tensor first",
        file.path(), member, i, static_cast<double>(value), name_of(type), name_of(stored),
        is_float(type) ? "scale" : "round and clip"));
  }
}

}  // namespace inflight
