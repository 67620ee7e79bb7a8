#pragma once
// Loads that land in shared memory. A heavy group leaves few warps to hide a load's latency, and no
// registers to hold it; asynchronous copies need neither.

#include "reductions/kernel/tables.hpp"

namespace onepass::detail {

/// One thread's slots, which no other thread touches. Given to a shape's load function in place of
/// a cell, it hands back what a Request with that function fetched.
struct Inbox {
  char* slot;

  template <class T>
  __device__ __forceinline__ T load(int /*field*/, int /*x*/, int /*y*/, int /*z*/) {
    return *reinterpret_cast<const T*>(take());
  }

  __device__ __forceinline__ char* take() {
    slot += inbox_slot_bytes;
    return slot - inbox_slot_bytes;
  }
};

/// Given to a load function in place of `cell`, it starts that function's loads.
template <class Cell>
struct Request {
  const Cell& cell;
  Inbox& inbox;

  template <class T>
  __device__ __forceinline__ T load(int field, int /*x*/, int /*y*/, int /*z*/) const {
    const char* from = cell.address(field);
#if __CUDA_ARCH__ >= 800
    const auto to = static_cast<unsigned>(__cvta_generic_to_shared(inbox.take()));
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(from), "n"(sizeof(T))
                 : "memory");
#else
    *reinterpret_cast<T*>(inbox.take()) = __ldg(reinterpret_cast<const T*>(from));
#endif
    return T{};
  }
};

__device__ __forceinline__ void wait_for_requests() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace onepass::detail
