#pragma once
// The few type traits that the device headers need, since NVRTC has no standard library, and an
// order on numbers that integer instructions can follow.

namespace onepass::detail {

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;
template <class T, class... Choices>
constexpr bool is_one_of = (is_same<T, Choices> || ...);

template <class T>
constexpr bool is_real = is_one_of<T, float, double>;
template <class T>
constexpr bool is_signed = is_one_of<T, int, long, long long>;
/// Of 32 or 64 bits.
template <class T>
constexpr bool is_integer =
    is_signed<T> || is_one_of<T, unsigned, unsigned long, unsigned long long>;
template <class T>
constexpr bool is_number = is_real<T> || is_integer<T>;

template <int Bytes>
struct UnsignedOfSize {
  using Type = unsigned;
};
template <>
struct UnsignedOfSize<8> {
  using Type = unsigned long long;
};
template <class T>
using Unsigned = typename UnsignedOfSize<sizeof(T)>::Type;

template <class To, class From>
__host__ __device__ __forceinline__ To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// Maps numbers to unsigned ranks, where the least (or greatest) number has the lowest. A NaN has
/// rank 0 either way, and -0 is less than +0.
template <class T, bool Greatest>
struct Ranking {
  using Rank = Unsigned<T>;
  static constexpr Rank top = Rank{1} << (8 * sizeof(T) - 1);
  static constexpr Rank flip = Greatest ? ~Rank{0} : Rank{0};
  /// The rank of the far end of T's range, which for reals is an infinity.
  static constexpr Rank last = !is_real<T>      ? ~Rank{0}
                               : sizeof(T) == 4 ? Rank{0xff800000U}
                                                : static_cast<Rank>(0xfff0000000000000ULL);

  __host__ __device__ __forceinline__ static Rank of(T value) {
    const auto bits = same_bits<Rank>(value);
    if constexpr (is_real<T>) {
      return value != value ? 0 : ((bits & top) != 0 ? ~bits : bits | top) ^ flip;
    } else {
      return bits ^ (is_signed<T> ? top : 0) ^ flip;
    }
  }

  __host__ __device__ __forceinline__ static T value(Rank rank) {
    rank ^= flip;
    if constexpr (is_real<T>) {
      return same_bits<T>((rank & top) != 0 ? rank ^ top : ~rank);
    } else {
      return same_bits<T>(rank ^ (is_signed<T> ? top : 0));
    }
  }
};

template <bool Greatest, class T>
__host__ __device__ __forceinline__ bool beats(const T& a, const T& b) {
  if constexpr (is_real<T>) {
    return Ranking<T, Greatest>::of(a) < Ranking<T, Greatest>::of(b);
  } else {
    return Greatest ? b < a : a < b;
  }
}

}  // namespace onepass::detail
