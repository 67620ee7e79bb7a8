// How cost grows with the grid, the diagnostics and the blocks.

#include <numeric>

#include "benchmarks/device.cuh"

namespace onepass::bench {
namespace {

double device_bytes_in_use() {
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total));
  return static_cast<double>(total - free);
}

Cubes& cubes_for(int count, int n) {
  return data_for<Cubes>("cubes " + std::to_string(count) + " " + std::to_string(n), count, n, 0,
                         Random{});
}

Contender with_memory(const std::function<Contender()>& make) {
  const double before = device_bytes_in_use();
  Contender contender = make();
  contender.run();
  contender.notes["MiB_device"] = (device_bytes_in_use() - before) / (1 << 20);
  return contender;
}

/// Sums of all the arrays, which are cut into cuts^3 blocks.
Contender sums(const Cubes& cubes, int cuts) {
  const std::int64_t side = cubes.n / cuts;
  const auto define = [&](Service& service) {
    for (int i = 0; i < cubes.count; ++i) {
      std::vector<View> views;
      for (int block = 0; block < cuts * cuts * cuts; ++block) {
        View& view = views.emplace_back(cubes.view(i));
        view.box = {{block % cuts * side, block / cuts % cuts * side, block / cuts / cuts * side},
                    {side, side, side}};
        view.data = cubes.array(i) + std::inner_product(view.strides.begin(), view.strides.end(),
                                                        view.box.first.begin(), std::int64_t{0});
      }
      service.add_field("a" + std::to_string(i), views);
    }
  };
  const std::vector<double> expected = sums_of(cubes);
  return with_memory([&] {
    return service_contender(
        cubes.grid(), Sums::reproducible, define, sum_of_each(cubes.count),
        [=](const auto& values) { expect_close(values, expected, 1e-11); }, cubes.bytes());
  });
}

/// Distinct sums and maxima over five fields, whose values follow from those of the plain sums.
Contender many(int count) {
  const Cubes& cubes = cubes_for(5, 256);
  const std::vector<double> plain = sums_of(cubes);
  std::vector<std::string> expressions;
  std::vector<double> expected;
  for (int i = 0; i < count; ++i) {
    const std::string term = "a" + std::to_string(i % 5) + "*" + std::to_string(i + 2);
    expressions.push_back(i % 3 == 2 ? "max(" + term + ")"
                                     : "sum(" + term + " + a" + std::to_string((i + 1) % 5) + ")");
    expected.push_back(i % 3 == 2 ? i + 2 : plain[i % 5] * (i + 2) + plain[(i + 1) % 5]);
  }
  return with_memory([&] {
    return service_contender(
        cubes.grid(), Sums::reproducible, fields_of(cubes), expressions,
        [=](const auto& values) { expect_close(values, expected, 1e-6); }, 0);
  });
}

}  // namespace

void enter_growth_contests() {
  for (const int n : {64, 128, 256, 512, 640}) {
    enter("growth/grid", std::to_string(n), 21, [=] { return sums(cubes_for(10, n), 1); });
  }
  for (const int cuts : {1, 2, 4, 8}) {
    enter("growth/blocks", std::to_string(cuts * cuts * cuts), 21,
          [=] { return sums(cubes_for(10, 256), cuts); });
  }
  enter("growth/diagnostics", "read_limit", 21, [] { return read_limit(cubes_for(5, 256)); });
  for (const int count : {1, 10, 30, 100, 1000}) {
    enter("growth/diagnostics", std::to_string(count), 21, [=] { return many(count); });
  }
}

}  // namespace onepass::bench
