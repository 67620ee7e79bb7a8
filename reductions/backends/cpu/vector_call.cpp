// This file alone is compiled for AVX2. An attribute on the function would not do: for a call
// through a pointer, Clang passes vectors in registers only if the whole file has them.

#include "reductions/backends/cpu/vector_call.hpp"

#include <immintrin.h>

namespace onepass::detail::maths {

void call_on_fours(void* function, Function kind, int n, const double* a, const double* b,
                   double* out) {
  const auto of_one = reinterpret_cast<__m256d (*)(__m256d)>(function);
  const auto of_two = reinterpret_cast<__m256d (*)(__m256d, __m256d)>(function);
  const __m256d zero = _mm256_setzero_pd();
  const __m256d one = zero + 1;
  for (int i = 0; i < n; i += 4) {
    const __m256d x = _mm256_loadu_pd(a + i);
    const __m256d y = b == nullptr ? zero : _mm256_loadu_pd(b + i);
    __m256d result;
    if (kind == Function::logarithm) {
      const __m256d known = x == 0 ? zero - __builtin_inf() : zero + __builtin_nan("");
      const __m256d found = of_one(x <= 0 ? one : x);
      result = x <= 0 ? known : found;
    } else if (kind == Function::power) {
      const auto is_zero = (_mm256_castpd_si256(x) == 0) & (y > 0);
      const __m256d found = of_two(is_zero ? one : x, y);
      result = is_zero ? zero : found;
    } else {
      result = b == nullptr ? of_one(x) : of_two(x, y);
    }
    _mm256_storeu_pd(out + i, result);
  }
  _mm256_zeroupper();
}

}  // namespace onepass::detail::maths
