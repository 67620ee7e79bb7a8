// Keyed results at 256^3, on smooth fields and on random ones. peers.py times CuPy and PyTorch on
// the same jobs.

#include <cufft.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "benchmarks/device.cuh"

namespace onepass::bench {
namespace {

constexpr int n = 256;
constexpr int cells = n * n * n;

/// Between 0 and 1, like the random ones.
struct Smooth {
  __host__ __device__ double operator()(long long array, long long i, long long j,
                                        long long k) const {
    const double h = 2 * M_PI / n;
    return 0.5 +
           0.499 * sin(h * (i + 0.5) + array) * cos(h * (j + 0.5) + 2 * array) * cos(h * (k + 0.5));
  }
};

struct Fields {
  explicit Fields(bool smooth)
      : cubes(smooth ? Cubes(3, n, 0, Smooth{}) : Cubes(3, n, 0, Random{})) {}

  Cubes cubes;
  std::vector<double> a = download(cubes.array(0), cells);
  std::vector<double> b = download(cubes.array(1), cells);
};

using Values = std::vector<double>;

Contender limit_of(const Fields& fields, int count) {
  return {[&fields, count, scratch = Scratch()] {
            scratch.sum(fields.cubes.array(0), std::int64_t{count} * cells, 0);
            wait();
          },
          [] {}, 8.0 * count * cells};
}

Contender job(const Fields& fields, const std::vector<std::string>& expressions,
              const Values& expected) {
  return service_contender(
      fields.cubes.grid(), Sums::reproducible, fields_of(fields.cubes), expressions,
      [=](const Values& found) { expect_close(found, expected, 1e-10); }, 0);
}

Contender joint(const Fields& fields) {
  Values counts(64 * 64 + 3);
  for (int i = 0; i < cells; ++i) ++counts[int(64 * fields.a[i]) * 64 + int(64 * fields.b[i])];
  return job(fields, {"histogram(a0, a1, bins=64, min=0, max=1)"}, counts);
}

Contender weighted(const Fields& fields) {
  Values sums(128 + 3);
  for (int i = 0; i < cells; ++i) sums[int(128 * fields.a[i])] += fields.b[i];
  return job(fields, {"histogram(a0, weight=a1, bins=128, min=0, max=1)"}, sums);
}

Contender radial(const Fields& fields) {
  Values means(128), counts(128);
  for (int i = 0; i < cells; ++i) {
    const auto square = [&](int axis) { return std::pow((i >> 8 * axis & 255) - 127.5, 2); };
    const int bin = int(std::sqrt(square(0) + square(1) + square(2)));
    if (bin < 128) means[bin] += fields.a[i], ++counts[bin];
  }
  for (int bin = 0; bin < 128; ++bin) means[bin] /= counts[bin];
  return job(
      fields,
      {"mean(a0, by=bin(sqrt((x - 0.5)^2 + (y - 0.5)^2 + (z - 0.5)^2), bins=128, min=0, max=0.5))"},
      means);
}

Contender map_along(const Fields& fields, int axis) {
  const int slow = axis == 2 ? 1 : 2;
  const int fast = axis == 0 ? 1 : 0;
  Values means(n * n);
  for (int i = 0; i < cells; ++i)
    means[(i >> 8 * slow & 255) * n + (i >> 8 * fast & 255)] += fields.a[i] / n;
  return job(fields, {std::string("mean(a0, by=(") + "xyz"[slow] + ", " + "xyz"[fast] + "))"},
             means);
}

Contender quantiles(const Fields& fields) {
  Values values = fields.a, expected;
  for (const double fraction : {0.01, 0.5, 0.99}) {
    const double position = fraction * (cells - 1);
    const auto lower = values.begin() + int(position);
    std::nth_element(values.begin(), lower, values.end());
    expected.push_back(
        std::lerp(*lower, *std::min_element(lower + 1, values.end()), position - int(position)));
  }
  return job(fields, {"quantile(a0, 0.01)", "median(a0)", "quantile(a0, 0.99)"}, expected);
}

/// The transforms alone: out of place, and with no sums over shells.
Contender three_transforms(const Fields& fields) {
  const std::shared_ptr<cufftHandle> plan(new cufftHandle, [](cufftHandle* handle) {
    cufftDestroy(*handle);
    delete handle;
  });
  if (cufftPlan3d(plan.get(), n, n, n, CUFFT_D2Z) != CUFFT_SUCCESS)
    throw Error("cuFFT has no plan");
  const std::shared_ptr<double2> modes = detail::device_array<double2>(n * n * (n / 2 + 1));
  return {[=, &fields] {
            for (const int i : {2, 1, 0})
              cufftExecD2Z(*plan, const_cast<double*>(fields.cubes.array(i)), modes.get());
            wait();
          },
          [=, &fields] {
            expect_close({download(modes.get(), 1)[0].x},
                         {std::reduce(fields.a.begin(), fields.a.end())}, 1e-10);
          }};
}

Contender spectrum(const Fields& fields) {
  const auto free_bytes = [] {
    std::size_t free = 0, all = 0;
    check_cuda(cudaMemGetInfo(&free, &all));
    return static_cast<double>(free);
  };
  const Values all = download(fields.cubes.array(0), 3 * cells);
  const double mean_square =
      std::transform_reduce(all.begin(), all.end(), all.begin(), 0.0) / cells;
  const double before = free_bytes();
  Contender contender = service_contender(
      fields.cubes.grid(), Sums::reproducible, fields_of(fields.cubes), {"spectrum(a0, a1, a2)"},
      [=](const Values& power) {
        expect_close({std::reduce(power.begin(), power.end())}, {mean_square}, 1e-10);
      },
      0);
  contender.run();
  contender.notes["fields_of_memory"] = (before - free_bytes()) / (8.0 * cells);
  return contender;
}

}  // namespace

void enter_statistics_contests() {
  for (const bool smooth : {true, false}) {
    const std::string kind = smooth ? "smooth" : "random";
    const auto add = [&](const std::string& contest, const std::string& name,
                         const std::function<Contender(const Fields&)>& make) {
      enter(kind + "_" + contest, name, 101, [=] { return make(data_for<Fields>(kind, smooth)); });
    };
    add("pair", "read_limit", [](const Fields& fields) { return limit_of(fields, 2); });
    add("pair", "onepass_joint_histogram", joint);
    add("pair", "onepass_weighted_histogram", weighted);
    add("single", "read_limit", [](const Fields& fields) { return limit_of(fields, 1); });
    add("single", "onepass_radial_mean", radial);
    for (int axis = 0; axis < 3; ++axis) {
      add("single", std::string("onepass_map_along_") + "xyz"[axis],
          [=](const Fields& fields) { return map_along(fields, axis); });
    }
    add("single", "onepass_quantiles", quantiles);
    add("spectrum", "cufft_alone", three_transforms);
    add("spectrum", "onepass", spectrum);
  }
}

}  // namespace onepass::bench
