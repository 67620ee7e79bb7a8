// Fourier transforms on the CPU, by FFTW. One FFTW plan serves every plane, and another every
// column, so the numbers of threads and ranks change no bit.

#include "onepass/error.hpp"
#include "reductions/backends/cpu/executor.hpp"

#ifdef ONEPASS_HAS_FFTW

#include <omp.h>

#include <algorithm>
#include <mutex>

#include "reductions/base/fftw.hpp"
#include "reductions/base/float_mode.hpp"

namespace onepass::detail {
namespace {

struct DestroyFftwPlan {
  void operator()(fftw_plan plan) const {
    const std::lock_guard lock(fftw().planner);
    fftw().destroy(plan);
  }
};

fftw_complex* as_complex(double* values) { return reinterpret_cast<fftw_complex*>(values); }

double squared_magnitude(const double* mode) { return mode[0] * mode[0] + mode[1] * mode[1]; }

class CpuFourier final : public Fourier {
 public:
  explicit CpuFourier(const Planes& shape)
      : shape_(shape),
        lines_(omp_get_max_threads(),
               std::vector<double>(2 * together * (shape.transforms_columns ? shape.planes : 1))) {
    const std::array<fftw_iodim64, 2> plane{
        {{shape.rows, shape.row_pitch, shape.row_pitch / 2}, {shape.length, 1, 1}}};
    const fftw_iodim64 column{shape.transforms_columns ? shape.planes : 1, 1, 1};
    const int apart = shape.transforms_across ? 0 : 1;
    double* unread = lines_[0].data();
    const std::lock_guard lock(fftw().planner);
    plane_.reset(fftw().plan_real(2 - apart, &plane[apart], apart, plane.data(), unread,
                                  as_complex(unread), fftw_flags));
    column_.reset(fftw().plan_complex(1, &column, 0, nullptr, as_complex(unread),
                                      as_complex(unread), FFTW_FORWARD, fftw_flags));
    if (!plane_ || !column_) throw Error("FFTW has no plan for this grid");
  }

  /// Each plane's power is taken while the plane is in the cache.
  void add_power_of_planes(double* values, std::int64_t planes, double* power, bool first,
                           void* /*stream*/) override {
    const std::int64_t each = shape_.summed_planes;
    const std::int64_t modes = shape_.row_modes();
    in_threads(shape_.sums_of_planes(planes), each * shape_.columns(), [&](std::int64_t sum) {
      double* sums = power + shape_.powers_of_planes(sum * each);
      if (first) std::fill_n(sums, shape_.powers_of_planes(1), 0.0);
      for (std::int64_t plane = sum * each; plane < std::min((sum + 1) * each, planes); ++plane) {
        const double* from = transform_plane(values, plane);
        for (std::int64_t row = 0; row < shape_.rows; ++row, from += shape_.row_pitch) {
          double* to = sums + row / shape_.summed_rows * modes;
          for (std::int64_t i = 0; i < modes; ++i) to[i] += squared_magnitude(from + 2 * i);
        }
      }
    });
  }

  void transform_planes(double* values, std::int64_t planes, void* /*stream*/) override {
    in_threads(planes, shape_.columns(), [&](std::int64_t i) { transform_plane(values, i); });
  }

  void add_power_of_columns(const double* modes, std::int64_t columns, double* power, bool first,
                            void* /*stream*/) override {
    for_modes_of_columns(modes, columns, [&](std::int64_t at, const double* mode) {
      power[at] = (first ? 0 : power[at]) + squared_magnitude(mode);
    });
  }

  void transform_columns(double* modes, std::int64_t columns, void* /*stream*/) override {
    for_modes_of_columns(modes, columns, [&](std::int64_t at, const double* mode) {
      std::copy_n(mode, 2, modes + 2 * at);
    });
  }

 private:
  static constexpr std::int64_t together = tuning::gathered_columns;

  /// Transforms copies of the columns, and calls `take` with each mode and its place.
  void for_modes_of_columns(const double* modes, std::int64_t columns, const auto& take) {
    const std::int64_t planes = shape_.planes;
    in_threads((columns + together - 1) / together, together * planes, [&](std::int64_t batch) {
      double* lines = lines_[omp_get_thread_num()].data();
      const std::int64_t count = std::min(together, columns - batch * together);
      const auto each = [&](const auto& visit) {
        for (std::int64_t plane = 0; plane < planes; ++plane) {
          for (std::int64_t i = 0; i < count; ++i) {
            visit(plane * columns + batch * together + i, lines + 2 * (i * planes + plane));
          }
        }
      };
      each([&](std::int64_t at, double* mode) { std::copy_n(modes + 2 * at, 2, mode); });
      for (fftw_complex* line = as_complex(lines); line < as_complex(lines) + count * planes;
           line += planes) {
        fftw().run_complex(column_.get(), line, line);
      }
      each(take);
    });
  }

  /// Transforms one of the planes in place, and returns its modes.
  const double* transform_plane(double* values, std::int64_t which) const {
    double* plane = values + which * shape_.rows * shape_.row_pitch;
    fftw().run_real(plane_.get(), plane, as_complex(plane));
    return plane;
  }

  void in_threads(std::int64_t count, std::int64_t cells_each, const auto& work) const {
    const int threads =
        count * cells_each < tuning::cells_worth_threads ? 1 : static_cast<int>(lines_.size());
#pragma omp parallel num_threads(threads)
    {
      const DefaultFloatMode mode;
#pragma omp for schedule(static)
      for (std::int64_t i = 0; i < count; ++i) work(i);
    }
  }

  Planes shape_;
  std::vector<std::vector<double>> lines_;  ///< For each thread.
  std::unique_ptr<fftw_plan_s, DestroyFftwPlan> plane_;
  std::unique_ptr<fftw_plan_s, DestroyFftwPlan> column_;
};

}  // namespace

std::unique_ptr<Fourier> make_cpu_fourier(const Planes& shape) {
  return std::make_unique<CpuFourier>(shape);
}

}  // namespace onepass::detail

#else

std::unique_ptr<onepass::detail::Fourier> onepass::detail::make_cpu_fourier(
    const Planes& /*shape*/) {
  throw Error("a spectrum on the CPU needs FFTW, and this build of onepass was made without it");
}

#endif
