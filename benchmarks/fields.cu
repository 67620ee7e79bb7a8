// One reduction of one 256^3 field: argmin, histograms and profiles.

#include <algorithm>

#include "benchmarks/device.cuh"

namespace onepass::bench {
namespace {

constexpr int n = 256;

struct Field {
  Cubes plain{1, n, 0, Random{}};
  Cubes padded{1, n, 2, Random{}};
  std::vector<double> host = download(plain.array(0), plain.cells());
  double least_cell =
      static_cast<double>(std::min_element(host.begin(), host.end()) - host.begin());
};

Field& field() { return data_for<Field>("field"); }

Contender cub_argmin() {
  const Scratch scratch;
  auto* index = reinterpret_cast<std::int64_t*>(scratch.results.get() + 1);
  return {
      [=] {
        std::size_t size = Scratch::bytes;
        check_cuda(cub::DeviceReduce::ArgMin(scratch.storage.get(), size, field().plain.array(0),
                                             scratch.results.get(), index, field().plain.cells()));
        wait();
      },
      [=] { expect_close({static_cast<double>(download(index, 1)[0])}, {field().least_cell}, 0); },
      field().plain.bytes()};
}

__global__ void search(const double* values, int count, const double* wanted, unsigned* first) {
  const double least = *wanted;
#pragma unroll 8
  for (int i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256) {
    if (__ldg(values + i) == least) atomicMin(first, i);
  }
}

Contender min_then_search() {
  const Scratch scratch;
  auto* index = reinterpret_cast<unsigned*>(scratch.results.get() + 1);
  return {
      [=] {
        const Cubes& cubes = field().plain;
        std::size_t size = Scratch::bytes;
        check_cuda(cudaMemsetAsync(index, 0xff, sizeof(unsigned)));
        check_cuda(cub::DeviceReduce::Min(scratch.storage.get(), size, cubes.array(0),
                                          scratch.results.get(), cubes.cells()));
        search<<<4096, 256>>>(cubes.array(0), cubes.cells(), scratch.results.get(), index);
        wait();
      },
      [=] { expect_close({static_cast<double>(download(index, 1)[0])}, {field().least_cell}, 0); },
      field().plain.bytes()};
}

Contender service(const Cubes& cubes, const std::string& expression,
                  const std::function<void(const std::vector<double>&)>& check) {
  return service_contender(cubes.grid(), Sums::reproducible, fields_of(cubes), {expression}, check,
                           cubes.bytes());
}

Contender histogram(int highest) {
  return service(field().padded,
                 "histogram(a0, bins=256, min=0, max=" + std::to_string(highest) + ")",
                 [=](const std::vector<double>& counts) {
                   std::vector<double> expected(256 + 3);
                   for (const double value : field().host)
                     ++expected[static_cast<int>(value * 256 / highest)];
                   expect_close(counts, expected, 0);
                 });
}

Contender profile(int axis) {
  return service(field().padded, std::string("mean(a0, by=") + "xyz"[axis] + ")",
                 [=](const std::vector<double>& means) {
                   std::vector<double> expected(n);
                   const std::vector<double>& host = field().host;
                   for (std::size_t i = 0; i < host.size(); ++i)
                     expected[i >> (8 * axis) & 255] += host[i] / (n * n);
                   expect_close(means, expected, 1e-12);
                 });
}

}  // namespace

void enter_field_contests() {
  constexpr int calls = 201;
  enter("argmin", "cub_argmin", calls, cub_argmin);
  enter("argmin", "onepass", calls, [] {
    return service(field().plain, "argmin(a0)", [](const std::vector<double>& found) {
      expect_close({found[1] + n * (found[2] + n * found[3])}, {field().least_cell}, 0);
    });
  });
  enter("argmin", "min_then_search", calls, min_then_search);
  enter("field", "read_limit", calls, [] { return read_limit(field().plain); });
  enter("field", "onepass_histogram", calls, [] { return histogram(1); });
  enter("field", "onepass_histogram_one_bin", calls, [] { return histogram(256); });
  for (int axis = 0; axis < 3; ++axis) {
    enter("field", std::string("onepass_profile_") + "xyz"[axis], calls,
          [=] { return profile(axis); });
  }
}

}  // namespace onepass::bench
