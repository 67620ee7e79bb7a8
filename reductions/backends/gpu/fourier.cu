// Fourier transforms on the GPU, by cuFFT. cuFFT chooses its algorithm by batch size and stride. To
// get the same bits on any number of ranks, it is always given one run of planes or columns, in one
// layout. A run also stays in the L2 cache from step to step. Runs alternate between two streams,
// so that one's kernel fills the GPU while the other's starts or ends.

#include "reductions/backends/interface/fourier.hpp"
#include "reductions/base/cuda.hpp"

#if __has_include(<cufft.h>)

#include <cufft.h>

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "reductions/base/tuning.hpp"

namespace onepass::detail {
namespace {

struct Cufft {
  SharedLibrary library =
      toolkit_library(CUFFT_VER_MAJOR, "cufft", "a spectrum on the GPU needs cuFFT");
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

/// A range of planes, or a range of columns in every plane.
struct Run {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

constexpr int modes_a_thread = 4;

__device__ double squared_magnitude(double2 mode) { return mode.x * mode.x + mode.y * mode.y; }

/// Adds the power of the columns that are `done`, and gathers the `next` ones into the run's
/// buffer. Both have the same `pitch` there, so each thread overwrites only what it has read.
__global__ void add_power_and_gather(double2* run, std::int64_t pitch, Run done, Run next,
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
    __stcs(power + plane * columns + done.first + column, earlier[i] + squared_magnitude(old[i]));
  }
}

/// Adds the power of some planes, which is `count` values. A thread adds up one mode of the rows or
/// planes that are summed.
__global__ void add_summed_power(const double2* modes, Planes shape, std::int64_t planes,
                                 double* power, std::int64_t count, bool first) {
  const std::int64_t i = std::int64_t{blockIdx.x} * tuning::block_threads + threadIdx.x;
  if (i >= count) return;
  const std::int64_t line = i / shape.row_modes();
  const std::int64_t row = line % shape.sums_of_rows() * shape.summed_rows;
  const std::int64_t plane = line / shape.sums_of_rows() * shape.summed_planes;
  const std::int64_t pitch = shape.row_pitch / 2;
  const double2* from = modes + (plane * shape.rows + row) * pitch + i % shape.row_modes();
  const bool of_rows = shape.summed_rows > 1;
  const std::int64_t stride = of_rows ? pitch : shape.rows * pitch;
  auto left = static_cast<int>(of_rows ? min(shape.summed_rows, shape.rows - row)
                                       : min(shape.summed_planes, planes - plane));
  double sum = first ? 0 : __ldcs(power + i);
  for (; left > 0; left -= tuning::modes_in_flight) {
    double2 loaded[tuning::modes_in_flight] = {};
#pragma unroll
    for (int j = 0; j < tuning::modes_in_flight; ++j, from += stride) {
      if (j < left) loaded[j] = *from;
    }
#pragma unroll
    for (const double2 mode : loaded) sum += squared_magnitude(mode);
  }
  power[i] = sum;
}

__global__ void fill_with_noise(double2* modes, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * tuning::block_threads + threadIdx.x;
  if (i < count) modes[i] = {sin(1.0 * i), cos(0.7 * i)};
}

__global__ void compare(const double* a, const double* b, std::int64_t count, bool* differ) {
  const std::int64_t i = std::int64_t{blockIdx.x} * tuning::block_threads + threadIdx.x;
  if (i < count && a[i] != b[i]) *differ = true;
}

unsigned blocks_for(std::int64_t threads) {
  return static_cast<unsigned>((threads - 1) / tuning::block_threads + 1);
}

/// What one stream works with. Its cuFFT plans are keyed by the length of the run.
struct StreamState {
  Stream stream = make_stream();
  Event done = make_event();
  std::map<std::int64_t, CufftPlan> of_planes;
  std::map<std::int64_t, CufftPlan> of_columns;
  std::map<std::int64_t, CufftPlan> of_ungathered_columns;
  DeviceArray<double2> run;
};

class CudaFourier final : public Fourier {
 public:
  explicit CudaFourier(const Planes& shape)
      : shape_(shape), streams_(shape.plane_run < shape.planes ? 2 : 1) {
    for (StreamState& state : streams_) {
      plan_planes(state);
      if (!shape.transforms_columns) continue;
      plan_columns(state.of_columns, pitch());
      if (shape.single_rank) plan_columns(state.of_ungathered_columns, shape.columns());
      state.run = device_array<double2>(pitch() * shape.planes);
    }
    gathers_ = !shape.single_rank || !shape.transforms_columns || !same_without_gathering();
  }

  /// Each run's power is taken while its modes are in the cache.
  void add_power_of_planes(double* values, std::int64_t planes, double* power, bool first,
                           void* stream) override {
    share_runs(
        planes, shape_.plane_run, stream, [&](StreamState& state, cudaStream_t on, Run next) {
          const double2* modes = transform_run(state, on, values, next);
          const std::int64_t count = shape_.powers_of_planes(next.count);
          add_summed_power<<<blocks_for(count), tuning::block_threads, 0, on>>>(
              modes, shape_, next.count, power + shape_.powers_of_planes(next.first), count, first);
          check_cuda(cudaGetLastError());
        });
  }

  void transform_planes(double* values, std::int64_t planes, void* stream) override {
    share_runs(planes, shape_.plane_run, stream,
               [&](StreamState& state, cudaStream_t on, Run next) {
                 transform_run(state, on, values, next);
               });
  }

  void add_power_of_columns(const double* values, std::int64_t columns, double* power, bool first,
                            void* stream) override {
    auto* modes = reinterpret_cast<double2*>(const_cast<double*>(values));
    for_runs_of_columns(modes, columns, stream, [&](cudaStream_t on, double2* run, Run done) {
      add_power_and_gather<<<blocks_of_a_run(), tuning::block_threads, 0, on>>>(
          run, pitch(), done, {}, modes, power, columns, shape_.planes, first);
      check_cuda(cudaGetLastError());
    });
  }

  void transform_columns(double* values, std::int64_t columns, void* stream) override {
    auto* modes = reinterpret_cast<double2*>(values);
    for_runs_of_columns(modes, columns, stream, [&](cudaStream_t on, double2* run, Run done) {
      check_cuda(cudaMemcpy2DAsync(modes + done.first, columns * sizeof(double2), run,
                                   pitch() * sizeof(double2), done.count * sizeof(double2),
                                   shape_.planes, cudaMemcpyDeviceToDevice, on));
    });
  }

 private:
  /// Transforms each run of columns into its stream's buffer, and calls `take` with that.
  template <class Take>
  void for_runs_of_columns(double2* modes, std::int64_t columns, void* stream, const Take& take) {
    if (columns == 0) return;
    share_runs(
        columns, shape_.column_run, stream, [&](StreamState& state, cudaStream_t on, Run next) {
          double2* run = state.run.get();
          if (gathers_) {
            add_power_and_gather<<<blocks_of_a_run(), tuning::block_threads, 0, on>>>(
                run, pitch(), {}, next, modes, nullptr, columns, shape_.planes, true);
            check_cuda(cudaGetLastError());
          }
          const auto& plans = gathers_ ? state.of_columns : state.of_ungathered_columns;
          check_cufft(cufft().run_complex(plans.at(next.count).on(on),
                                          gathers_ ? run : modes + next.first, run, CUFFT_FORWARD));
          take(on, run, next);
        });
  }

  [[nodiscard]] unsigned blocks_of_a_run() const {
    return blocks_for(pitch()) * static_cast<unsigned>((shape_.planes - 1) / modes_a_thread + 1);
  }

  /// Transforms a run of planes in place, and returns its modes.
  const double2* transform_run(StreamState& state, cudaStream_t on, double* values, Run run) const {
    double* reals = values + run.first * shape_.rows * shape_.row_pitch;
    auto* modes = reinterpret_cast<double2*>(reals);
    check_cufft(cufft().run_real(state.of_planes.at(run.count).on(on), reals, modes));
    return modes;
  }

  /// The lengths that occur: a whole run, and any shorter last one.
  static std::vector<std::int64_t> runs_in(std::int64_t all, std::int64_t run) {
    if (all <= run || all % run == 0) return {std::min(all, run)};
    return {run, all % run};
  }

  void plan_planes(StreamState& state) const {
    std::size_t work_bytes = 0;
    for (const std::int64_t planes : runs_in(shape_.planes, shape_.plane_run)) {
      long long sizes[] = {shape_.rows, shape_.length};
      long long reals[] = {shape_.rows, shape_.row_pitch};
      long long modes[] = {shape_.rows, shape_.row_pitch / 2};
      const int apart = shape_.transforms_across ? 0 : 1;
      const long long rows_each = shape_.transforms_across ? shape_.rows : 1;
      check_cufft(cufft().plan(state.of_planes[planes].get(), 2 - apart, sizes + apart,
                               reals + apart, 1, rows_each * reals[1], modes + apart, 1,
                               rows_each * modes[1], CUFFT_D2Z, planes * shape_.rows / rows_each,
                               &work_bytes));
    }
  }

  void plan_columns(std::map<std::int64_t, CufftPlan>& plans, std::int64_t input_pitch) const {
    std::size_t work_bytes = 0;
    for (const std::int64_t columns : runs_in(shape_.columns(), shape_.column_run)) {
      long long size = shape_.planes;
      check_cufft(cufft().plan(plans[columns].get(), 1, &size, &size, input_pitch, 1, &size,
                               pitch(), 1, CUFFT_Z2Z, columns, &work_bytes));
    }
  }

  /// A single rank can let cuFFT read the columns in place, if that changes no bit. cuFFT does not
  /// promise this, so both ways are compared on noise.
  bool same_without_gathering() {
    const std::int64_t count = shape_.planes * shape_.columns();
    const auto modes = device_array<double2>(count);
    const auto powers = device_array<double>(2 * count);
    const auto differ = pinned_array<bool>(1);
    *differ = false;
    cudaStream_t stream = streams_[0].stream.get();
    fill_with_noise<<<blocks_for(count), tuning::block_threads, 0, stream>>>(modes.get(), count);
    for (const bool gathers : {true, false}) {
      gathers_ = gathers;
      add_power_of_columns(&modes->x, shape_.columns(), powers.get() + gathers * count, true,
                           stream);
    }
    compare<<<blocks_for(count), tuning::block_threads, 0, stream>>>(
        powers.get(), powers.get() + count, count, differ.get());
    check_cuda(cudaStreamSynchronize(stream));
    return !*differ;
  }

  /// Calls `work` for each run, on alternating streams. Later work on `stream` waits for all of it.
  template <class Work>
  void share_runs(std::int64_t all, std::int64_t run, void* stream, const Work& work) {
    const auto own = static_cast<cudaStream_t>(stream);
    const auto others = std::span(streams_).subspan(1);
    if (!others.empty()) check_cuda(cudaEventRecord(streams_[0].done.get(), own));
    for (StreamState& state : others)
      check_cuda(cudaStreamWaitEvent(state.stream.get(), streams_[0].done.get()));
    for (std::int64_t first = 0; first < all; first += run) {
      const std::size_t which = first / run % streams_.size();
      work(streams_[which], which == 0 ? own : streams_[which].stream.get(),
           {first, std::min(run, all - first)});
    }
    for (StreamState& state : others) {
      check_cuda(cudaEventRecord(state.done.get(), state.stream.get()));
      check_cuda(cudaStreamWaitEvent(own, state.done.get()));
    }
  }

  /// Each plane of a run starts on a cache line.
  [[nodiscard]] std::int64_t pitch() const { return (shape_.column_run + 7) / 8 * 8; }

  Planes shape_;
  std::vector<StreamState> streams_;
  bool gathers_ = true;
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
