#pragma once
// The operators that warp and block reductions know. Any other associative function object works
// too, by shuffles.

#include "onepass/detail/numbers.cuh"

namespace onepass {

/// What ArgMin and ArgMax reduce.
template <class T, class Index = int>
struct Indexed {
  T value;
  Index index;
};

namespace detail {

template <bool Greatest>
struct Best {
  template <class T>
  __host__ __device__ __forceinline__ T operator()(const T& a, const T& b) const {
    return beats<Greatest>(b, a) ? b : a;
  }
};

template <bool Greatest>
struct BestIndexed {
  template <class T, class Index>
  __host__ __device__ __forceinline__ Indexed<T, Index> operator()(Indexed<T, Index> a,
                                                                   Indexed<T, Index> b) const {
    const bool tied = !beats<Greatest>(a.value, b.value);
    return beats<Greatest>(b.value, a.value) || (tied && b.index < a.index) ? b : a;
  }
};

}  // namespace detail

namespace ops {

/// In these four a NaN beats every number, and -0 is less than +0. The lowest index wins a tie.
using Min = detail::Best<false>;
using Max = detail::Best<true>;
using ArgMin = detail::BestIndexed<false>;
using ArgMax = detail::BestIndexed<true>;

/// Integers wrap around.
struct Sum {
  template <class T>
  __host__ __device__ __forceinline__ T operator()(const T& a, const T& b) const {
    if constexpr (detail::is_signed<T>) {
      using Bits = detail::Unsigned<T>;
      return static_cast<T>(static_cast<Bits>(a) + static_cast<Bits>(b));
    } else {
      return a + b;
    }
  }
};

/// And and Or are bitwise.
struct And {
  template <class T>
  __host__ __device__ __forceinline__ T operator()(const T& a, const T& b) const {
    return a & b;
  }
};

struct Or {
  template <class T>
  __host__ __device__ __forceinline__ T operator()(const T& a, const T& b) const {
    return a | b;
  }
};

/// Any and All take what is not zero as true, and give 1 or 0.
struct Any {
  __host__ __device__ __forceinline__ bool operator()(bool a, bool b) const { return a || b; }
};

struct All {
  __host__ __device__ __forceinline__ bool operator()(bool a, bool b) const { return a && b; }
};

}  // namespace ops
}  // namespace onepass
