#pragma once
// Reductions over a warp or a thread block that leave the result in every thread. They compile
// under nvcc and NVRTC, from C++17 and sm_60 on.
//
// An operator is one of onepass::ops or any associative function object, which need not commute.
// Values are combined in thread order, in a tree that depends only on the numbers of threads.

#include "onepass/detail/warp_methods.cuh"

namespace onepass {

/// Every lane of the warp calls it, with the same `valid`, and gets the reduction of the first
/// `valid` lanes' values. In the short last warp of a block, `valid` may not exceed the lanes that
/// there are. Over no lanes, onepass::ops on numbers give their identity; others give any value.
template <class T, class Op>
__device__ __forceinline__ T warp_all_reduce(T value, Op op, int valid) {
  return detail::WarpMethod<T, Op>::reduce(value, op, valid);
}

/// The same over all the lanes that this warp has, which are fewer than 32 in a short last warp.
template <class T, class Op>
__device__ __forceinline__ T warp_all_reduce(T value, Op op) {
  return warp_all_reduce(value, op, detail::lanes_in_warp());
}

namespace detail {

template <class T, class Op>
struct InPlace {
  T& value;
  Op op;
};

}  // namespace detail

/// Pairs a variable with its operator, for BlockAllReduce::reduce_each().
template <class T, class Op>
__device__ __forceinline__ detail::InPlace<T, Op> in_place(T& value, Op op) {
  return {value, op};
}

/// For a block of exactly `Threads` threads, of any shape. `Values` only size the scratch: a call
/// may reduce any values that take no more room.
///
/// Every thread makes every call. The constructor and each reduction take one barrier, or none in a
/// single warp; calls may follow each other with none between, because they use the halves of the
/// scratch in turn. While the object is in use nothing else may touch its scratch, and afterwards
/// only a new BlockAllReduce, or whatever follows a barrier.
template <int Threads, class... Values>
class BlockAllReduce {
  static constexpr int lanes = detail::warp_lanes;
  static constexpr int warps = (Threads + lanes - 1) / lanes;
  template <class T>
  static constexpr int room = (warps * sizeof(T) + 15) / 16 * 16;
  static constexpr int half = (room<Values> + ...);

 public:
  /// Declare it __shared__.
  class Scratch {
    friend BlockAllReduce;
    alignas(16) unsigned char bytes_[2 * half];
  };

  __device__ __forceinline__ explicit BlockAllReduce(Scratch& scratch)
      : bytes_(scratch.bytes_), thread_(detail::thread_number<Threads>()) {
    if (warps > 1) __syncthreads();
  }
  BlockAllReduce(const BlockAllReduce&) = delete;
  BlockAllReduce& operator=(const BlockAllReduce&) = delete;

  /// The reduction of the values of the first `valid` threads; see warp_all_reduce() for none.
  template <class T, class Op>
  __device__ __forceinline__ T reduce(T value, Op op, int valid = Threads) {
    reduce_each(valid, in_place(value, op));
    return value;
  }

  /// Replaces each variable by its reduction, with one barrier for them all.
  template <class... T, class... Op>
  __device__ __forceinline__ void reduce_each(detail::InPlace<T, Op>... terms) {
    reduce_each(Threads, terms...);
  }

  template <class... T, class... Op>
  __device__ __forceinline__ void reduce_each(int valid, detail::InPlace<T, Op>... terms) {
    static_assert((room<T> + ...) <= half, "name these values' types in BlockAllReduce<>");
    static_assert(((alignof(T) <= 16) && ...), "values may be aligned to 16 bytes at most");
    valid = min(valid, Threads);
    int at = turn_;
    ((publish(terms, valid, at), at += room<T>), ...);
    if (warps > 1) __syncthreads();
    at = turn_;
    ((gather(terms, max((valid + lanes - 1) / lanes, 1), at), at += room<T>), ...);
    turn_ = half - turn_;
  }

 private:
  template <class T, class Op>
  __device__ __forceinline__ void publish(detail::InPlace<T, Op> term, int valid, int at) {
    const int warp = thread_ / lanes;
    const bool whole = Threads % lanes == 0 && valid == Threads;
    term.value = warp_all_reduce(term.value, term.op, whole ? lanes : valid - warp * lanes);
    if (warps > 1 && thread_ % lanes == 0) reinterpret_cast<T*>(bytes_ + at)[warp] = term.value;
  }

  /// Every warp combines the warps' totals for itself, which saves a broadcast and its barrier.
  template <class T, class Op>
  __device__ __forceinline__ void gather(detail::InPlace<T, Op> term, int count, int at) const {
    constexpr bool lane_for_each_warp = Threads % lanes == 0 || Threads % lanes >= warps;
    constexpr int few = detail::WarpMethod<T, Op>::shuffles ? 8 : 4;
    const T* totals = reinterpret_cast<const T*>(bytes_ + at);
    if constexpr (warps > few && lane_for_each_warp) {
      const int lane = thread_ % lanes;
      term.value = warp_all_reduce(totals[min(lane, warps - 1)], term.op, count);
    } else if constexpr (warps > 1) {
      constexpr int copies = sizeof(T) <= 16 ? warps : 1;
      term.value = totals[0];
#pragma unroll copies
      for (int warp = 1; warp < warps; ++warp) {
        if (warp < count) term.value = term.op(term.value, totals[warp]);
      }
    }
  }

  unsigned char* bytes_;
  unsigned thread_;
  int turn_ = 0;
};

}  // namespace onepass
