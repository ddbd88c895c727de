#pragma once

#include <algorithm>
#include <functional>
#include <vector>

// Algorithms on whole containers, as C++20's ranges have them. Boost.Range has some, but it takes
// long to compile. A `key` is a function of an item, or a pointer to one of its members.
namespace inflight {

template <class Items, class Test>
bool any_of(const Items& items, Test test) {
  return std::any_of(items.begin(), items.end(), test);
}

template <class Items, class Test>
bool all_of(const Items& items, Test test) {
  return std::all_of(items.begin(), items.end(), test);
}

template <class Items, class Test>
bool none_of(const Items& items, Test test) {
  return std::none_of(items.begin(), items.end(), test);
}

template <class Items, class Test>
auto count_if(const Items& items, Test test) {
  return std::count_if(items.begin(), items.end(), test);
}

template <class Items, class Test>
auto find_if(Items& items, Test test) {
  return std::find_if(items.begin(), items.end(), test);
}

template <class Item, class Items>
bool is_among(const Item& item, const Items& items) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

/// A vector of each item's key.
template <class Items, class Key>
auto transformed(Items&& items, Key key) {
  std::vector<std::decay_t<decltype(std::invoke(key, *items.begin()))>> keys;
  keys.reserve(items.size());
  for (auto&& item : items) keys.push_back(std::invoke(key, item));
  return keys;
}

template <class Items, class More>
void append(Items& items, const More& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <class Items, class Test>
void erase_if(Items& items, Test test) {
  items.erase(std::remove_if(items.begin(), items.end(), test), items.end());
}

/// Sorts the items, and keeps one of each value.
template <class Items>
void sort_unique(Items& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// A comparison for the standard library's sorts and searches.
template <class Key>
auto by_key(Key key) {
  return [key](const auto& a, const auto& b) { return std::invoke(key, a) < std::invoke(key, b); };
}

template <class Items, class Key>
void sort_by(Items& items, Key key) {
  std::sort(items.begin(), items.end(), by_key(key));
}

template <class Items, class Key>
void stable_sort_by(Items& items, Key key) {
  std::stable_sort(items.begin(), items.end(), by_key(key));
}

/// The first of the items with the greatest key, as an iterator.
template <class Items, class Key>
auto max_by(Items& items, Key key) {
  return std::max_element(items.begin(), items.end(), by_key(key));
}

}  // namespace inflight
