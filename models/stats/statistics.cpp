#include "models/stats/statistics.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "models/base/errors.h"

namespace inflight {
namespace {

using Value = Statistics::Value;

/// Null if there is none. A node has few entries, so a search beats an index.
template <class Entries>
auto* find(Entries& entries, const Metric& metric) {
  const auto found = std::find_if(entries.begin(), entries.end(), [&](const auto& entry) {
    return entry.first.name == metric.name;
  });
  return found == entries.end() ? nullptr : &found->second;
}

Value combined(Metric::Kind kind, Value earlier, Value later) {
  if (kind == Metric::Sum) return earlier + later;
  if (kind == Metric::Peak) return std::max(earlier, later);
  return kind == Metric::Minimum ? std::min(earlier, later) : later;
}

bool starts_at_zero(const Metric& metric) {
  return metric.kind == Metric::Sum || metric.kind == Metric::Peak;
}

Statistics::Array multiplied(Statistics::Array elements, std::int64_t factor) {
  for (Value& element : elements) element *= factor;
  return elements;
}

template <class Number>
void put(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put_name(std::string& bytes, std::string_view name) {
  put(bytes, name.size());
  bytes += name;
}

std::string_view take_bytes(std::string_view& bytes, std::size_t size) {
  if (size > bytes.size()) throw InternalError("the serialized statistics are cut short");
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

template <class Number>
Number take(std::string_view& bytes) {
  Number number{};
  std::memcpy(&number, take_bytes(bytes, sizeof number).data(), sizeof number);
  return number;
}

std::string_view take_name(std::string_view& bytes) {
  return take_bytes(bytes, take<std::size_t>(bytes));
}

Metric take_metric(std::string_view& bytes) {
  // A Metric does not own its name, so each name that is read is kept here for good.
  static std::set<std::string> names;
  return {*names.emplace(take_name(bytes)).first, take<Metric::Kind>(bytes)};
}

}  // namespace

Statistics& Statistics::child(std::string_view name) {
  const auto place = children_.lower_bound(name);
  if (place != children_.end() && !NameOrder()(name, place->first)) return place->second;
  return children_.emplace_hint(place, name, Statistics())->second;
}

void Statistics::add(const Metric& metric, Value value) {
  if (value == 0 && starts_at_zero(metric)) return;
  if (Value* own = find(values_, metric)) {
    *own = combined(metric.kind, *own, value);
  } else {
    values_.emplace_back(metric, value);
  }
}

void Statistics::set(const Metric& metric, Value value) {
  Value* own = find(values_, metric);
  (own != nullptr ? *own : values_.emplace_back(metric, 0).second) = value;
}

void Statistics::add_array(const Metric& metric, const Array& elements) {
  std::size_t size = elements.size();
  while (size > 0 && elements[size - 1] == 0 && starts_at_zero(metric)) --size;
  if (size == 0) return;
  Array* found = find(arrays_, metric);
  Array& own = found != nullptr ? *found : arrays_.emplace_back(metric, Array()).second;
  const std::size_t shared = std::min(size, own.size());
  for (std::size_t index = 0; index < shared; ++index)
    own[index] = combined(metric.kind, own[index], elements[index]);
  own.insert(own.end(), elements.data() + shared, elements.data() + size);
}

Statistics Statistics::take_child(std::string_view name) {
  const auto found = children_.find(name);
  return found == children_.end() ? Statistics() : std::move(children_.extract(found).mapped());
}

Statistics::Array Statistics::take_array(const Metric& metric) {
  Array* own = find(arrays_, metric);
  return own == nullptr ? Array() : std::exchange(*own, {});
}

void Statistics::clear() {
  values_.clear();
  arrays_.clear();
  for (auto& [name, node] : children_) node.clear();
}

const Statistics& Statistics::operator[](std::string_view name) const {
  static const Statistics absent;
  const auto found = children_.find(name);
  return found == children_.end() ? absent : found->second;
}

std::int64_t Statistics::operator[](const Metric& metric) const {
  const Value* own = find(values_, metric);
  if (own == nullptr) return 0;
  if (*own != static_cast<std::int64_t>(*own))
    throw InternalError("the statistic " + std::string(metric.name) + " does not fit 64 bits");
  return static_cast<std::int64_t>(*own);
}

double Statistics::real(const Metric& metric) const {
  const Value* own = find(values_, metric);
  return own == nullptr ? 0 : static_cast<double>(*own);
}

const Statistics::Array& Statistics::array(const Metric& metric) const {
  static const Array absent;
  const Array* own = find(arrays_, metric);
  return own == nullptr ? absent : *own;
}

std::int64_t Statistics::total(const Metric& metric) const {
  std::int64_t sum = (*this)[metric];
  for (const auto& [name, node] : children_) sum += node.total(metric);
  return sum;
}

Statistics& Statistics::add(const Statistics& later, std::int64_t times) {
  if (times < 0) throw InternalError("statistics cannot be added a negative number of times");
  if (times == 0) return *this;
  const auto factor = [&](const Metric& metric) { return metric.kind == Metric::Sum ? times : 1; };
  for (const auto& [metric, value] : later.values_) {
    const Value* own = find(values_, metric);
    const Value scaled = value * factor(metric);
    set(metric, own == nullptr ? scaled : combined(metric.kind, *own, scaled));
  }
  for (const auto& [metric, elements] : later.arrays_)
    add_array(metric, multiplied(elements, factor(metric)));
  for (const auto& [name, node] : later.children_) child(name).add(node, times);
  return *this;
}

Statistics& Statistics::add_scaled(const Statistics& stretch, long double factor) {
  const auto scaled = [factor](const Metric& metric, Value value) {
    if (metric.kind != Metric::Sum || factor == 1) return value;
    return static_cast<Value>(std::round(static_cast<long double>(value) * factor));
  };
  for (const auto& [metric, value] : stretch.values_) {
    if (metric.kind != Metric::Level) add(metric, scaled(metric, value));
  }
  for (const auto& entry : stretch.arrays_) {
    Array elements = entry.second;
    for (Value& element : elements) element = scaled(entry.first, element);
    if (entry.first.kind != Metric::Level) add_array(entry.first, elements);
  }
  for (const auto& [name, node] : stretch.children_) child(name).add_scaled(node, factor);
  return *this;
}

Statistics& Statistics::operator-=(const Statistics& earlier) {
  for (const auto& [metric, value] : earlier.values_) {
    if (metric.kind == Metric::Sum) add(metric, -value);
  }
  for (const auto& [metric, elements] : earlier.arrays_) {
    if (metric.kind == Metric::Sum) add_array(metric, multiplied(elements, -1));
  }
  for (const auto& [name, node] : earlier.children_) child(name) -= node;
  return *this;
}

std::string Statistics::serialize() const {
  std::string bytes;
  write(bytes);
  return bytes;
}

Statistics Statistics::deserialize(std::string_view bytes) {
  Statistics tree;
  tree.read(bytes);
  return tree;
}

void Statistics::write(std::string& bytes) const {
  put(bytes, values_.size());
  for (const auto& [metric, value] : values_) {
    put_name(bytes, metric.name);
    put(bytes, metric.kind);
    put(bytes, value);
  }
  put(bytes, arrays_.size());
  for (const auto& [metric, elements] : arrays_) {
    put_name(bytes, metric.name);
    put(bytes, metric.kind);
    put(bytes, elements.size());
    for (const Value element : elements) put(bytes, element);
  }
  put(bytes, children_.size());
  for (const auto& [name, node] : children_) {
    put_name(bytes, name);
    node.write(bytes);
  }
}

void Statistics::read(std::string_view& bytes) {
  for (auto left = take<std::size_t>(bytes); left > 0; --left) {
    const Metric metric = take_metric(bytes);
    values_.emplace_back(metric, take<Value>(bytes));
  }
  for (auto left = take<std::size_t>(bytes); left > 0; --left) {
    Array& elements = arrays_.emplace_back(take_metric(bytes), Array()).second;
    for (auto size = take<std::size_t>(bytes); size > 0; --size)
      elements.push_back(take<Value>(bytes));
  }
  for (auto left = take<std::size_t>(bytes); left > 0; --left) child(take_name(bytes)).read(bytes);
}

}  // namespace inflight
