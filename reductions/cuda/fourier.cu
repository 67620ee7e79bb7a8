// Transforms on the GPU, by cuFFT. It chooses its algorithm by batch and stride, so it is always
// given one run, in one layout. A run also stays in the L2 cache from step to step.

#include "reductions/base/cuda.hpp"
#include "reductions/compiler/fourier.hpp"

#if __has_include(<cufft.h>)

#include <cufft.h>

#include <algorithm>
#include <map>
#include <vector>

#include "reductions/base/shared_library.hpp"
#include "reductions/base/tuning.hpp"

namespace onepass::detail {
namespace {

struct Cufft {
  SharedLibrary library{"libcufft.so." + std::to_string(CUFFT_VER_MAJOR),
                        "a spectrum on the GPU needs cuFFT"};
  decltype(&cufftCreate) create = ONEPASS_FIND(library, cufftCreate);
  decltype(&cufftMakePlanMany64) plan = ONEPASS_FIND(library, cufftMakePlanMany64);
  decltype(&cufftSetStream) set_stream = ONEPASS_FIND(library, cufftSetStream);
  decltype(&cufftExecD2Z) run_real = ONEPASS_FIND(library, cufftExecD2Z);
  decltype(&cufftExecZ2Z) run_complex = ONEPASS_FIND(library, cufftExecZ2Z);
  decltype(&cufftDestroy) destroy = ONEPASS_FIND(library, cufftDestroy);
};

const Cufft& cufft() {
  static const Cufft loaded;
  return loaded;
}

void check_cufft(cufftResult result) {
  if (result == CUFFT_ALLOC_FAILED) throw Error("out of device memory");
  if (result != CUFFT_SUCCESS) throw Error("cuFFT failed with status " + std::to_string(result));
}

class CufftPlan {
 public:
  CufftPlan() { check_cufft(cufft().create(&handle_)); }
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() { cufft().destroy(handle_); }

  [[nodiscard]] cufftHandle get() const { return handle_; }
  [[nodiscard]] cufftHandle on(void* stream) const {
    check_cufft(cufft().set_stream(handle_, static_cast<cudaStream_t>(stream)));
    return handle_;
  }

 private:
  cufftHandle handle_ = 0;
};

/// So many columns of every plane: as a whole array holds them, and side by side in a run.
struct Columns {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

constexpr int modes_a_thread = 4;

/// Adds the power of the run that is `done`, and puts the `next` in its place. Both lie `pitch`
/// apart in the run's buffer, so each thread overwrites only what it has read.
__global__ void turn_over(double2* run, std::int64_t pitch, Columns done, Columns next,
                          const double2* modes, double* power, std::int64_t columns,
                          std::int64_t planes, bool first) {
  const std::int64_t pieces = (pitch - 1) / tuning::block_threads + 1;
  const std::int64_t column = blockIdx.x % pieces * tuning::block_threads + threadIdx.x;
  const std::int64_t start = blockIdx.x / pieces * modes_a_thread;
  double2 old[modes_a_thread] = {};
  double2 fresh[modes_a_thread] = {};
  double earlier[modes_a_thread] = {};
#pragma unroll
  for (int i = 0; i < modes_a_thread; ++i) {
    const std::int64_t plane = start + i;
    if (plane >= planes) continue;
    if (column < next.count) fresh[i] = __ldcs(modes + plane * columns + next.first + column);
    if (column >= done.count) continue;
    old[i] = run[plane * pitch + column];
    if (!first) earlier[i] = __ldcs(power + plane * columns + done.first + column);
  }
#pragma unroll
  for (int i = 0; i < modes_a_thread; ++i) {
    const std::int64_t plane = start + i;
    if (plane >= planes) continue;
    if (column < next.count) run[plane * pitch + column] = fresh[i];
    if (column >= done.count) continue;
    __stcs(power + plane * columns + done.first + column,
           earlier[i] + (old[i].x * old[i].x + old[i].y * old[i].y));
  }
}

class CudaFourier final : public Fourier {
 public:
  explicit CudaFourier(const Planes& shape) : shape_(shape) {
    std::size_t work_bytes = 0;
    for (const std::int64_t planes : runs_in(shape.planes, shape.plane_run)) {
      long long sizes[] = {shape.rows, shape.length};
      long long reals[] = {shape.rows, 2 * shape.row_modes()};
      long long modes[] = {shape.rows, shape.row_modes()};
      const int apart = shape.transforms_across ? 0 : 1;
      const long long each = shape.transforms_across ? shape.columns() : shape.row_modes();
      check_cufft(cufft().plan(of_planes_[planes].get(), 2 - apart, sizes + apart, reals + apart, 1,
                               2 * each, modes + apart, 1, each, CUFFT_D2Z,
                               planes * shape.columns() / each, &work_bytes));
    }
    if (!shape.transforms_columns) return;
    for (const std::int64_t columns : runs_in(shape.columns(), shape.column_run)) {
      long long size = shape.planes;
      check_cufft(cufft().plan(of_columns_[columns].get(), 1, &size, &size, pitch(), 1, &size,
                               pitch(), 1, CUFFT_Z2Z, columns, &work_bytes));
    }
    run_ = device_array<double2>(pitch() * shape.planes);
  }

  CudaFourier(const CudaFourier&) = delete;
  CudaFourier& operator=(const CudaFourier&) = delete;
  ~CudaFourier() override { cudaEventSynchronize(marked_.get()); }

  void transform_planes(double* values, std::int64_t planes, void* stream) override {
    for (std::int64_t first = 0; first < planes; first += shape_.plane_run) {
      double* run = values + 2 * first * shape_.columns();
      const CufftPlan& plan = of_planes_.at(std::min(shape_.plane_run, planes - first));
      check_cufft(cufft().run_real(plan.on(stream), run, reinterpret_cast<double2*>(run)));
    }
  }

  void add_power(const double* values, std::int64_t planes, std::int64_t columns, double* power,
                 bool first, void* stream) override {
    if (planes * columns == 0) return;
    const auto* modes = reinterpret_cast<const double2*>(values);
    const auto turn = [&](double2* run, std::int64_t width, Columns done, Columns next) {
      const std::int64_t blocks =
          ((width - 1) / tuning::block_threads + 1) * ((planes - 1) / modes_a_thread + 1);
      turn_over<<<static_cast<unsigned>(blocks), tuning::block_threads, 0,
                  static_cast<cudaStream_t>(stream)>>>(run, width, done, next, modes, power,
                                                       columns, planes, first);
      check_cuda(cudaGetLastError());
    };
    if (!shape_.transforms_columns)
      return turn(const_cast<double2*>(modes), columns, {0, columns}, {});
    for (Columns done; done.first < columns;) {
      const std::int64_t start = done.first + done.count;
      const Columns next{start, std::min(shape_.column_run, columns - start)};
      turn(run_.get(), pitch(), done, next);
      if (next.count > 0) {
        check_cufft(cufft().run_complex(of_columns_.at(next.count).on(stream), run_.get(),
                                        run_.get(), CUFFT_FORWARD));
      }
      done = next;
    }
  }

  void mark(void* stream) override {
    check_cuda(cudaEventRecord(marked_.get(), marked_on_ = static_cast<cudaStream_t>(stream)));
  }
  void follow(void* stream) override {
    if (stream != marked_on_)
      check_cuda(cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), marked_.get()));
  }

 private:
  /// The lengths that occur: a whole run, and any shorter last one.
  static std::vector<std::int64_t> runs_in(std::int64_t all, std::int64_t run) {
    if (all <= run || all % run == 0) return {std::min(all, run)};
    return {run, all % run};
  }

  /// Each plane of a run starts on a cache line.
  [[nodiscard]] std::int64_t pitch() const { return (shape_.column_run + 7) / 8 * 8; }

  Planes shape_;
  std::map<std::int64_t, CufftPlan> of_planes_;
  std::map<std::int64_t, CufftPlan> of_columns_;
  DeviceArray<double2> run_;
  Event marked_ = make_event();
  cudaStream_t marked_on_ = nullptr;
};

}  // namespace

std::unique_ptr<Fourier> make_cuda_fourier(const Planes& shape) {
  return std::make_unique<CudaFourier>(shape);
}

}  // namespace onepass::detail

#else

namespace onepass::detail {

std::unique_ptr<Fourier> make_cuda_fourier(const Planes& /*shape*/) {
  throw Error("a spectrum on the GPU needs cuFFT, and this build of onepass was made without it");
}

}  // namespace onepass::detail

#endif
