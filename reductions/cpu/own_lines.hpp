#pragma once

#include <new>
#include <vector>

namespace onepass::detail {

constexpr std::size_t cache_line = 64;

/// Gives memory whose cache lines hold nothing else, for what one thread writes while others run.
template <class T>
struct OwnLines {
  using value_type = T;

  OwnLines() = default;
  template <class Other>
  explicit OwnLines(const OwnLines<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    const std::size_t lines = (count * sizeof(T) + cache_line - 1) / cache_line;
    return static_cast<T*>(::operator new (lines* cache_line, std::align_val_t{cache_line}));
  }
  void deallocate(T* memory, std::size_t /*count*/) {
    ::operator delete (memory, std::align_val_t{cache_line});
  }
  bool operator==(const OwnLines&) const = default;
};

template <class T>
using OwnVector = std::vector<T, OwnLines<T>>;

}  // namespace onepass::detail
