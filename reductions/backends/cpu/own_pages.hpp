#pragma once

#include <new>
#include <vector>

namespace onepass::detail {

constexpr std::size_t page_bytes = 4096;

/// An allocator of whole pages, for data that one thread writes while others run. Separate cache
/// lines would not prevent false sharing: a core prefetches up to the end of a page, and so takes
/// the following lines from the core that writes them.
template <class T>
struct OwnPages {
  using value_type = T;

  OwnPages() = default;
  template <class Other>
  explicit OwnPages(const OwnPages<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    const std::size_t bytes = (count * sizeof(T) + page_bytes - 1) / page_bytes * page_bytes;
    return static_cast<T*>(::operator new (bytes, std::align_val_t{page_bytes}));
  }
  void deallocate(T* memory, std::size_t /*count*/) {
    ::operator delete (memory, std::align_val_t{page_bytes});
  }
  bool operator==(const OwnPages&) const = default;
};

template <class T>
using OwnVector = std::vector<T, OwnPages<T>>;

}  // namespace onepass::detail
