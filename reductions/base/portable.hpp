#pragma once
// What lets one header compile under the host compiler and NVRTC, which has no standard library.

#ifdef __CUDACC_RTC__
#define ONEPASS_INLINE __device__ __forceinline__
#else
#include <bit>
#include <cmath>
#define ONEPASS_INLINE [[gnu::always_inline]] inline
#endif

namespace onepass::detail {

using Word = long long;
using Bits = unsigned long long;

constexpr Bits sign_bit = 1ULL << 63U;

#ifdef __CUDACC_RTC__
ONEPASS_INLINE Bits bits_of(double x) { return __double_as_longlong(x); }
ONEPASS_INLINE double from_bits(Bits bits) { return __longlong_as_double(bits); }
#else
ONEPASS_INLINE Bits bits_of(double x) { return std::bit_cast<Bits>(x); }
ONEPASS_INLINE double from_bits(Bits bits) { return std::bit_cast<double>(bits); }
#endif

ONEPASS_INLINE double infinity() { return from_bits(0x7ff0000000000000ULL); }
/// The one NaN that results are stored with.
ONEPASS_INLINE double not_a_number() { return from_bits(0x7ff8000000000000ULL); }
ONEPASS_INLINE bool is_nan(double x) { return x != x; }

}  // namespace onepass::detail
