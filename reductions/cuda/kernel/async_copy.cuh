#pragma once
// Loads that land in shared memory. A heavy group leaves few warps to hide a load's latency, and no
// registers to hold it; asynchronous copies need neither.

#include "reductions/cuda/kernel/tables.hpp"

namespace onepass::detail {

/// One thread's slots, which no other thread touches. Given to a body's load function in place of
/// a cell, it hands back what an AddressRecorder with that function fetched.
struct CopySlots {
  char* slot;

  template <class T>
  ONEPASS_INLINE T load(int /*field*/, int /*x*/, int /*y*/, int /*z*/) {
    return *reinterpret_cast<const T*>(take());
  }

  ONEPASS_INLINE char* take() {
    slot += copy_slot_bytes;
    return slot - copy_slot_bytes;
  }
};

/// What is to be loaded into the slots. Addresses are listed first and sent together: a copy into
/// shared memory holds up every later read of it, and the views are there.
template <int Slots>
struct CopyList {
  const char* addresses[Slots > 0 ? Slots : 1];
  int sizes[Slots > 0 ? Slots : 1];
  int count = 0;

  ONEPASS_INLINE void send(CopySlots slots) const {
#pragma unroll
    for (int i = 0; i < Slots; ++i) {
      sizes[i] == 8 ? copy<Word>(slots.take(), addresses[i])
                    : copy<int>(slots.take(), addresses[i]);
    }
  }

  template <class T>
  ONEPASS_INLINE static void copy(char* to, const char* from) {
#if __CUDA_ARCH__ >= 800
    const auto slot = static_cast<unsigned>(__cvta_generic_to_shared(to));
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(slot), "l"(from), "n"(sizeof(T))
                 : "memory");
#else
    *reinterpret_cast<T*>(to) = __ldg(reinterpret_cast<const T*>(from));
#endif
  }
};

/// Given to a load function in place of `cell`, it lists that function's loads.
template <class Cell, int Slots>
struct AddressRecorder {
  const Cell& cell;
  CopyList<Slots>& list;

  template <class T>
  ONEPASS_INLINE T load(int field, int /*x*/, int /*y*/, int /*z*/) const {
    list.addresses[list.count] = cell.address(field);
    list.sizes[list.count++] = sizeof(T);
    return T{};
  }
};

ONEPASS_INLINE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace onepass::detail
