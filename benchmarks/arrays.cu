// N kernels or one? One sum for each of N separate arrays.

#include <thrust/execution_policy.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>

#include <utility>

#include "benchmarks/device.cuh"

namespace onepass::bench {
namespace {

struct Arrays {
  Arrays(int count, int n, double decades)
      : plain(count, n, 0, Random{decades}), sums(sums_of(plain)) {}
  void check(const std::vector<double>& values) const { expect_close(values, sums, 1e-11); }

  Cubes plain;
  std::vector<double> sums;
};

Contender cub_each(const Arrays& data, int stream_count) {
  struct Lane {
    Scratch scratch;
    std::shared_ptr<CUstream_st> stream = detail::make_stream();
  };
  const std::vector<Lane> lanes(stream_count);
  const int count = data.plain.count;
  return {[=, &data] {
            for (int i = 0; i < count; ++i) {
              const Lane& lane = lanes[i % stream_count];
              lane.scratch.sum(data.plain.array(i), data.plain.cells(), i, lane.stream.get());
            }
            check_cuda(cudaDeviceSynchronize());
          },
          [=, &data] {
            std::vector<double> values;
            for (int i = 0; i < count; ++i)
              values.push_back(download(lanes[i % stream_count].scratch.results.get() + i, 1)[0]);
            data.check(values);
          },
          data.plain.bytes()};
}

Contender thrust_each(const Arrays& data) {
  const auto values = std::make_shared<std::vector<double>>(data.plain.count);
  return {[=, &data] {
            for (int i = 0; i < data.plain.count; ++i) {
              (*values)[i] = thrust::reduce(thrust::device, data.plain.array(i),
                                            data.plain.array(i) + data.plain.cells());
            }
          },
          [=, &data] { data.check(*values); }, data.plain.bytes()};
}

template <std::size_t>
struct Element {
  using Type = double;
};

template <std::size_t... I>
struct AddTuples {
  using Tuple = cuda::std::tuple<typename Element<I>::Type...>;
  __host__ __device__ Tuple operator()(const Tuple& a, const Tuple& b) const {
    return {cuda::std::get<I>(a) + cuda::std::get<I>(b)...};
  }
};

template <std::size_t... I>
Contender thrust_zip(const Arrays& data, std::index_sequence<I...>) {
  const auto values = std::make_shared<std::vector<double>>();
  return {[=, &data] {
            using Add = AddTuples<I...>;
            const auto first = thrust::make_zip_iterator(data.plain.array(I)...);
            const auto sums = thrust::reduce(thrust::device, first, first + data.plain.cells(),
                                             typename Add::Tuple{}, Add{});
            *values = {cuda::std::get<I>(sums)...};
          },
          [=, &data] { data.check(*values); }, data.plain.bytes()};
}

Contender service(const Arrays& data, const Cubes& cubes) {
  return service_contender(
      cubes.grid(), Sums::reproducible, fields_of(cubes), sum_of_each(cubes.count),
      [&data](const auto& values) { data.check(values); }, cubes.bytes());
}

template <int Count>
void enter_contest(int n, double decades) {
  const std::string contest = "arrays/" + std::to_string(n) + "/N=" + std::to_string(Count) +
                              (decades > 1 ? "/300_decades" : "");
  const auto data = [=]() -> Arrays& { return data_for<Arrays>(contest, Count, n, decades); };
  const int calls = n < 256 ? 201 : 21;
  enter(contest, "read_limit", calls, [=] { return read_limit(data().plain); });
  enter(contest, "onepass", calls, [=] { return service(data(), data().plain); });
  if (n == 256) {
    enter(contest, "onepass_ghosts", calls, [=] {
      const auto padded = std::make_shared<Cubes>(Count, n, 2, Random{decades});
      Contender contender = service(data(), *padded);
      contender.run = [padded, run = contender.run] { run(); };
      return contender;
    });
  }
  if (decades > 1) return;
  enter(contest, "cub_one_stream", calls, [=] { return cub_each(data(), 1); });
  enter(contest, "cub_n_streams", calls, [=] { return cub_each(data(), Count); });
  enter(contest, "thrust_each", calls, [=] { return thrust_each(data()); });
  enter(contest, "thrust_zip", calls,
        [=] { return thrust_zip(data(), std::make_index_sequence<Count>{}); });
}

}  // namespace

void enter_array_contests() {
  for (const auto& [n, decades] : {std::pair{256, 1.0}, {256, 300.0}, {128, 1.0}, {64, 1.0}}) {
    enter_contest<10>(n, decades);
    enter_contest<20>(n, decades);
    enter_contest<30>(n, decades);
  }
}

}  // namespace onepass::bench
