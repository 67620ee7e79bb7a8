// This file alone is compiled for AVX2. An attribute on the function would not do: for a call
// through a pointer, Clang passes vectors in registers only if the whole file has them.

#include "reductions/backends/cpu/vector_call.hpp"

#include <immintrin.h>

namespace onepass::detail::maths {

void call_on_fours(void* function, int n, const double* a, const double* b, double* out) {
  const auto of_one = reinterpret_cast<__m256d (*)(__m256d)>(function);
  const auto of_two = reinterpret_cast<__m256d (*)(__m256d, __m256d)>(function);
  for (int i = 0; i < n; i += 4) {
    const __m256d first = _mm256_loadu_pd(a + i);
    _mm256_storeu_pd(out + i, b == nullptr ? of_one(first) : of_two(first, _mm256_loadu_pd(b + i)));
  }
  _mm256_zeroupper();
}

}  // namespace onepass::detail::maths
