#pragma once

#include <fftw3.h>

#include <mutex>

#include "reductions/base/shared_library.hpp"

namespace onepass::detail {

/// Measured plans would differ from rank to rank, and SIMD plans from processor to processor.
constexpr unsigned fftw_flags = FFTW_ESTIMATE | FFTW_UNALIGNED;

/// A copy of FFTW that the host cannot reach. FFTW has one planner for each copy of the library,
/// which holds the wisdom and the number of threads, is not thread-safe, and is freed by
/// fftw_cleanup(). If the host shared it, the host would change our plans and so our bits, and we
/// would change the host's.
struct Fftw {
  SharedLibrary library{"libfftw3.so.3", "a correlation, or a spectrum on the CPU, needs FFTW",
                        true};
  decltype(&fftw_plan_guru64_dft_r2c) plan_real = ONEPASS_FIND(library, fftw_plan_guru64_dft_r2c);
  decltype(&fftw_plan_guru64_dft) plan_complex = ONEPASS_FIND(library, fftw_plan_guru64_dft);
  decltype(&fftw_plan_r2r_1d) plan_halves = ONEPASS_FIND(library, fftw_plan_r2r_1d);
  decltype(&fftw_execute_r2r) run_halves = ONEPASS_FIND(library, fftw_execute_r2r);
  decltype(&fftw_execute_dft_r2c) run_real = ONEPASS_FIND(library, fftw_execute_dft_r2c);
  decltype(&fftw_execute_dft) run_complex = ONEPASS_FIND(library, fftw_execute_dft);
  decltype(&fftw_destroy_plan) destroy = ONEPASS_FIND(library, fftw_destroy_plan);
  std::mutex planner;  ///< Only running a plan is safe in several threads.
};

inline Fftw& fftw() {
  static auto* const loaded = new Fftw;  // It outlives a service that is itself static.
  return *loaded;
}

}  // namespace onepass::detail
