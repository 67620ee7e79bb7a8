#pragma once
// How a warp reduces, for each operator and type. Lanes from `valid` on are ignored.

#include "onepass/detail/lanes.cuh"
#include "onepass/operators.cuh"

namespace onepass::detail {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
constexpr bool has_redux = true;

template <class Op>
__device__ __forceinline__ unsigned redux(unsigned word, Op /*op*/) {
  if constexpr (is_same<Op, ops::Min>) {
    return __reduce_min_sync(all_lanes, word);
  } else if constexpr (is_same<Op, ops::Sum>) {
    return __reduce_add_sync(all_lanes, word);
  } else if constexpr (is_same<Op, ops::And>) {
    return __reduce_and_sync(all_lanes, word);
  } else {
    return __reduce_or_sync(all_lanes, word);
  }
}

/// The instruction takes 32 bits, so 64 go in parts.
template <class Op>
__device__ __forceinline__ unsigned long long redux(unsigned long long bits, Op op) {
  using Wide = unsigned long long;
  const auto high = static_cast<unsigned>(bits >> 32U);
  const auto low = static_cast<unsigned>(bits);
  const unsigned top = redux(high, op);
  if constexpr (is_same<Op, ops::Sum>) {
    return (Wide{top} << 32U) + (Wide{redux(low >> 16U, op)} << 16U) + redux(low & 0xffffU, op);
  } else {
    return Wide{top} << 32U | redux(is_same<Op, ops::Min> && high != top ? ~0U : low, op);
  }
}
#else
constexpr bool has_redux = false;
#endif

/// Both branches apply one tree in lane order, so the operator need not commute and every lane
/// gets the same bits. Unless `Unrolled`, the operator is compiled once and not five times.
template <bool Commutes, bool Unrolled = true, class T, class Op>
__device__ __forceinline__ T by_shuffles(T value, Op op, int valid) {
  constexpr int copies = Unrolled ? 5 : 1;
  const int lane = lane_number();
  if (valid >= warp_lanes) {
#pragma unroll copies
    for (int bit = 1; bit < warp_lanes; bit *= 2) {
      const T other = from_partner(value, bit);
      const bool second = !Commutes && (lane & bit) != 0;
      value = op(second ? other : value, second ? value : other);
    }
    return value;
  }
#pragma unroll copies
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    if (distance >= valid) break;
    const T other = from_above(value, distance);
    if (lane + distance < valid) value = op(value, other);
  }
  return from_lane(value, 0);
}

template <class T>
__device__ __forceinline__ T if_valid(T value, T otherwise, int valid) {
  return valid >= warp_lanes || lane_number() < valid ? value : otherwise;
}

/// Min, Sum, And or Or of unsigned integers.
template <class Bits, class Op>
__device__ __forceinline__ Bits over_bits(Bits bits, Op op, Bits identity, int valid) {
  bits = if_valid(bits, identity, valid);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return redux(bits, op);
#else
  return by_shuffles<true>(bits, op, valid);
#endif
}

template <bool Condition>
struct Only {};

template <class T, class Op, class = Only<true>>
struct WarpMethod {
  static constexpr bool votes = is_one_of<Op, ops::Any, ops::All>;
  static constexpr bool on_bits = is_integer<T> && is_one_of<Op, ops::Sum, ops::And, ops::Or>;
  static constexpr bool shuffles = !votes && !(on_bits && has_redux);

  __device__ __forceinline__ static T reduce(T value, Op op, int valid) {
    if constexpr (is_same<Op, ops::Any>) {
      return static_cast<T>(__any_sync(all_lanes, if_valid(value != T{}, false, valid)) != 0);
    } else if constexpr (is_same<Op, ops::All>) {
      return static_cast<T>(__all_sync(all_lanes, if_valid(value != T{}, true, valid)) != 0);
    } else if constexpr (on_bits) {
      constexpr auto identity = static_cast<Unsigned<T>>(is_same<Op, ops::And> ? -1 : 0);
      return static_cast<T>(over_bits(static_cast<Unsigned<T>>(value), op, identity, valid));
    } else if constexpr (is_real<T> && is_same<Op, ops::Sum>) {
      return by_shuffles<true>(if_valid(value, T{}, valid), op, valid);
    } else {
      return by_shuffles<false, sizeof(T) <= 16>(value, op, valid);
    }
  }
};

template <class T, bool Greatest>
struct WarpMethod<T, Best<Greatest>, Only<is_number<T>>> {
  static constexpr bool shuffles = !has_redux;

  __device__ __forceinline__ static T reduce(T value, Best<Greatest> /*op*/, int valid) {
    using Order = Ranking<T, Greatest>;
    return Order::value(over_bits(Order::of(value), ops::Min{}, Order::last, valid));
  }
};

template <class T, class Index, bool Greatest>
struct WarpMethod<Indexed<T, Index>, BestIndexed<Greatest>,
                  Only<is_number<T> && is_integer<Index>>> {
  static constexpr bool shuffles = !has_redux;

  __device__ __forceinline__ static Indexed<T, Index> reduce(Indexed<T, Index> item,
                                                             BestIndexed<Greatest> /*op*/,
                                                             int valid) {
    using Order = Ranking<T, Greatest>;
    using Place = Ranking<Index, false>;
    const auto rank = Order::of(item.value);
    const auto best = over_bits(rank, ops::Min{}, Order::last, valid);
    const auto place = rank == best ? Place::of(item.index) : Place::last;
    return {Order::value(best), Place::value(over_bits(place, ops::Min{}, Place::last, valid))};
  }
};

}  // namespace onepass::detail
