#pragma once
// Runs a kernel over a region of a block. A model's file is compiled once for each back end, and
// this header is all that differs between the two.
//
// A kernel is a struct with these members:
//
// - compute(element, position) only reads, and returns the cell's result.
// - store(element, result) writes it, and returns whether all that it wrote is finite.
// - `cells_per_thread` is the number of cells along z that a GPU thread takes.
// - `min_blocks_per_sm` is optional. It caps the registers of a long GPU kernel.
// - `simd_clones` builds the CPU loop for each SIMD level, which triples its compile time.

#include <algorithm>
#include <cstdint>
#include <limits>

#include "solver/models/model.hpp"

#ifdef __CUDACC__
#include "reductions/base/cuda.hpp"
#define ONEPASS_KERNEL __device__ __forceinline__
#define ONEPASS_UNROLL _Pragma("unroll")
#else
#include "reductions/base/simd.hpp"
#define ONEPASS_KERNEL [[gnu::always_inline]] inline
#define ONEPASS_UNROLL _Pragma("GCC unroll 16")
#endif

namespace onepass::solver {
// Each back end gets its own copy of everything here.
namespace {

ONEPASS_KERNEL bool is_finite(double value) {
  return __builtin_fabs(value) <= std::numeric_limits<double>::max();
}

/// 1/x, correctly rounded for magnitudes from 1e-300 to 1e300. The GPU version is the compiler's
/// own sequence without its branch for other values, since later loads cannot be moved ahead of a
/// branch.
ONEPASS_KERNEL double reciprocal(double x) {
#ifdef __CUDACC__
  double seed;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(x));
  seed = __hiloint2double(__double2hiint(seed), __double2hiint(x) + 0x300402);
  const double error = fma(-x, seed, 1.0);
  const double near = fma(seed, fma(error, error, error), seed);
  return fma(near, fma(-x, near, 1.0), near);
#else
  return 1 / x;
#endif
}

/// A cell's indices, counted from the block's first own cell.
struct Position {
  std::int64_t at[3];
};

#ifdef __CUDACC__

inline constexpr Backend this_backend = Backend::cuda;
constexpr int sweep_threads = 256;

/// The cells of one launch. `start`, `row` and `plane` are an array index and two strides.
struct Region {
  std::int64_t start, row, plane;
  int cells[3], first[3];
  /// The number of thread blocks along x, and along y within a band. A band is a range of rows, and
  /// is swept through all planes before the next band starts.
  unsigned across, band;

  __device__ uint3 place_in_bands() const {
    return {blockIdx.x % across, blockIdx.z * band + blockIdx.x / across, blockIdx.y};
  }
};

/// Sweeping in bands keeps the planes that a system's stencils span in the L2 cache. A single
/// field's planes fit there anyway, and the index division would slow its short kernel.
template <class Kernel>
constexpr bool banded = Kernel::components > 1;

/// The second argument of __launch_bounds__, in which 0 sets no bound.
template <class Kernel>
constexpr int resident_blocks() {
  if constexpr (requires { Kernel::min_blocks_per_sm; }) return Kernel::min_blocks_per_sm;
  return 0;
}

template <class Kernel>
__global__ void __launch_bounds__(sweep_threads, resident_blocks<Kernel>())
    sweep_kernel(const __grid_constant__ Kernel kernel, const Region region, int* alarm) {
  constexpr int count = Kernel::cells_per_thread;
  const uint3 place = banded<Kernel> ? region.place_in_bands() : blockIdx;
  const int i = place.x * blockDim.x + threadIdx.x;
  const int j = place.y * blockDim.y + threadIdx.y;
  const int k = (place.z * blockDim.z + threadIdx.z) * count;
  if (i >= region.cells[0] || j >= region.cells[1] || k >= region.cells[2]) return;
  std::int64_t element = region.start + i + j * region.row + k * region.plane;
  const auto at = [&](int plane) {
    return Position{{region.first[0] + i, region.first[1] + j, region.first[2] + plane}};
  };
  bool finite = true;
  if (count == 1 || k + count <= region.cells[2]) {
    // All loads come before the first store, so that they are in flight together.
    decltype(kernel.compute(0, Position{})) results[count];
#pragma unroll
    for (int n = 0; n < count; ++n)
      results[n] = kernel.compute(element + n * region.plane, at(k + n));
#pragma unroll
    for (int n = 0; n < count; ++n) finite &= kernel.store(element + n * region.plane, results[n]);
  } else {
#pragma unroll 1
    for (int n = k; n < region.cells[2]; ++n, element += region.plane) {
      finite &= kernel.store(element, kernel.compute(element, at(n)));
    }
  }
  if (!finite) *alarm = 1;
}

template <class Kernel>
void sweep(Machine& machine, const Block& block, const Box& box, const Kernel& kernel) {
  if (box.size() == 0) return;
  const unsigned width = box.cells[0] >= 24 ? 32 : 4;
  const unsigned depth = Kernel::cells_per_thread > 1 || box.cells[2] < 2 ? 1 : 2;
  const dim3 threads(width, sweep_threads / width / depth, depth);
  const std::int64_t planes = depth * Kernel::cells_per_thread;
  // A launch has at most 65535 blocks along y and z.
  const std::int64_t most[3] = {std::int64_t{1} << 30, 65535 * std::int64_t{threads.y},
                                65535 * planes};
  for (int axis = 0; axis < 3; ++axis) {
    if (box.cells[axis] <= most[axis]) continue;
    Box part = box;
    part.cells[axis] = most[axis];
    sweep(machine, block, part, kernel);
    part.first[axis] += most[axis];
    part.cells[axis] = box.cells[axis] - most[axis];
    return sweep(machine, block, part, kernel);
  }
  constexpr std::int64_t rows_in_a_band = 64;
  const auto parts = [](std::int64_t all, std::int64_t each) {
    return static_cast<unsigned>((all + each - 1) / each);
  };
  const unsigned across = parts(box.cells[0], width);
  const unsigned bands = banded<Kernel> ? parts(box.cells[1], rows_in_a_band) : 1;
  const unsigned band = parts(parts(box.cells[1], threads.y), bands);
  const unsigned layers = parts(box.cells[2], planes);
  const dim3 blocks =
      banded<Kernel> ? dim3(across * band, layers, bands) : dim3(across, band, layers);
  const Region region{block.element(box.first),
                      block.strides[1],
                      block.strides[2],
                      {static_cast<int>(box.cells[0]), static_cast<int>(box.cells[1]),
                       static_cast<int>(box.cells[2])},
                      {static_cast<int>(box.first[0]), static_cast<int>(box.first[1]),
                       static_cast<int>(box.first[2])},
                      across,
                      band};
  sweep_kernel<<<blocks, threads, 0, static_cast<cudaStream_t>(machine.stream())>>>(
      kernel, region, machine.alarm());
  detail::check_cuda(cudaGetLastError());
}

#else

inline constexpr Backend this_backend = Backend::cpu;

template <class Kernel>
ONEPASS_KERNEL bool sweep_row(const Kernel& shared, std::int64_t start, const Position first,
                              std::int64_t cells) {
  const Kernel kernel = shared;
  std::int64_t faults = 0;
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC ivdep
#endif
  for (std::int64_t element = start; element < start + cells; ++element) {
    const Position position{{first.at[0] + (element - start), first.at[1], first.at[2]}};
    faults += kernel.store(element, kernel.compute(element, position)) ? 0 : 1;
  }
  return faults == 0;
}

template <class Kernel>
ONEPASS_SIMD_CLONES bool sweep_row_cloned(const Kernel& kernel, std::int64_t start,
                                          const Position first, std::int64_t cells) {
  return sweep_row(kernel, start, first, cells);
}

template <class Kernel>
void sweep(Machine& machine, const Block& block, const Box& box, const Kernel& kernel) {
  // Narrow bands of rows keep the planes of a stencil in cache.
  constexpr std::int64_t band = 16;
  constexpr std::int64_t cells_worth_threads = 4096;
  const std::int64_t bands = (box.cells[1] + band - 1) / band;
  const std::int64_t start = block.element(box.first);
  bool finite = true;
#pragma omp parallel for collapse(2) reduction(&& : finite) if (box.size() >= cells_worth_threads)
  for (std::int64_t b = 0; b < bands; ++b) {
    for (std::int64_t k = 0; k < box.cells[2]; ++k) {
      for (std::int64_t j = b * band; j < std::min((b + 1) * band, box.cells[1]); ++j) {
        const std::int64_t row = start + j * block.strides[1] + k * block.strides[2];
        const Position first{{box.first[0], box.first[1] + j, box.first[2] + k}};
        if constexpr (Kernel::simd_clones) {
          finite &= sweep_row_cloned(kernel, row, first, box.cells[0]);
        } else {
          finite &= sweep_row(kernel, row, first, box.cells[0]);
        }
      }
    }
  }
  if (!finite) *machine.alarm() = 1;
}

#endif

}  // namespace
}  // namespace onepass::solver
