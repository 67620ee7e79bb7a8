#pragma once
// A group that uses many registers leaves few warps to hide the latency of a load, and no registers
// to load ahead into. Asynchronous copies into shared memory need neither.

#include "reductions/backends/gpu/kernel/context.cuh"

namespace onepass::detail {

/// Loads a thread's next cells while it works on the current ones. Its slots are private to the
/// thread. They are in shared memory if the body's layout has room there, and else in registers.
template <class Body>
class PrefetchBuffer {
 public:
  static constexpr int slots = Body::ahead > 0 ? Body::ahead : 1;
  static constexpr bool copies = Body::layout.end > Body::layout.copies;

  /// The addresses to load. They are listed first and sent together, because a copy into shared
  /// memory stalls every later read of shared memory, where the views are.
  struct Requests {
    const char* addresses[slots];
    int sizes[slots];
    int count = 0;

    /// Returns a stand-in for `cell`. A load function that is given it lists its loads here.
    template <class Cell>
    ONEPASS_INLINE auto of(const Cell& cell) {
      return Recorder<Cell>{cell, *this};
    }
  };

  /// A stand-in for a cell that returns the prefetched values. It must be given to the same load
  /// functions, in the same order.
  struct Reader {
    const PrefetchBuffer& prefetched;
    int next = 0;

    template <class T>
    ONEPASS_INLINE T load(int /*field*/, int /*x*/, int /*y*/, int /*z*/) {
      if (copies) return *static_cast<const T*>(__cvta_shared_to_generic(prefetched.slot(next++)));
      T value;
      memcpy(&value, &prefetched.held_[next++], sizeof(T));
      return value;
    }
  };

  /// The shuffle hides the address from the compiler, which would otherwise keep a register for
  /// each slot's address.
  ONEPASS_INLINE PrefetchBuffer() {
    if (!copies) return;
    const unsigned own =
        __cvta_generic_to_shared(shared_memory + Body::layout.copies + 8 * threadIdx.x);
    first_ = __shfl_sync(__activemask(), own, threadIdx.x);
  }

  ONEPASS_INLINE void send(const Requests& requests, bool wanted = true) {
#pragma unroll
    for (int i = 0; i < Body::ahead; ++i) {
      requests.sizes[i] == 8 ? fetch<Word>(i, requests.addresses[i], wanted)
                             : fetch<int>(i, requests.addresses[i], wanted);
    }
  }

  ONEPASS_INLINE Reader wait() const {
#if __CUDA_ARCH__ >= 800
    if (copies) asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    return {*this};
  }

 private:
  template <class Cell>
  struct Recorder {
    Cell cell;
    Requests& requests;

    template <class T>
    ONEPASS_INLINE T load(int field, int x, int y, int z) const {
      requests.addresses[requests.count] = cell.address(field, x, y, z);
      requests.sizes[requests.count++] = sizeof(T);
      return T{};
    }
  };

  ONEPASS_INLINE unsigned slot(int i) const { return first_ + i * copy_slot_bytes; }

  template <class T>
  ONEPASS_INLINE void fetch(int i, const char* from, bool wanted) {
    if (!copies) {
      if (wanted) held_[i] = __ldg(reinterpret_cast<const T*>(from));
      return;
    }
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], %2; }" ::
            "r"(slot(i)),
        "l"(from), "n"(sizeof(T)), "r"(int{wanted})
        : "memory");
#else
    if (wanted)
      *static_cast<T*>(__cvta_shared_to_generic(slot(i))) = __ldg(reinterpret_cast<const T*>(from));
#endif
  }

  unsigned first_ = 0;
  Word held_[slots];
};

}  // namespace onepass::detail
