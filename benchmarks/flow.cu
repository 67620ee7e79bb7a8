// Diagnostics that share their fields: the service beside one reduction each and a hand-fused
// kernel.

#include <thrust/iterator/counting_iterator.h>

#include <cub/block/block_reduce.cuh>
#include <utility>

#include "benchmarks/device.cuh"
#include "benchmarks/mixes.hpp"

namespace onepass::bench {
namespace {

constexpr int cells = mix_cells * mix_cells * mix_cells;
constexpr int threads = 256;
constexpr int calls = 51;

__device__ std::int64_t element_of(int cell) {
  return mix_element(cell % mix_cells, cell / mix_cells % mix_cells,
                     cell / (mix_cells * mix_cells));
}

template <class Mix>
struct Combine {
  int which;
  __device__ double operator()(double a, double b) const { return combine<Mix>(which, a, b); }
};

template <class Mix>
__device__ void reduce_block(const Terms<Mix::count>& totals, double* out) {
  using Reduce = cub::BlockReduce<double, threads>;
  __shared__ typename Reduce::TempStorage storage[Mix::count];
#pragma unroll
  for (int i = 0; i < Mix::count; ++i) {
    const double total = Reduce(storage[i]).Reduce(totals.at[i], Combine<Mix>{i});
    if (threadIdx.x == 0) out[i] = total;
  }
}

/// Reduces the cells into one partial result a block or, if `Partials`, those into one.
template <class Mix, bool Partials>
__global__ void __launch_bounds__(threads)
    fused(const double* __restrict__ in, int count, double* out) {
  Terms<Mix::count> totals;
#pragma unroll
  for (int i = 0; i < Mix::count; ++i) totals.at[i] = identity<Mix>(i);
  for (int at = blockIdx.x * threads + threadIdx.x; at < count; at += gridDim.x * threads) {
    const auto terms = Partials ? reinterpret_cast<const Terms<Mix::count>*>(in)[at]
                                : Mix::terms(in + element_of(at));
#pragma unroll
    for (int i = 0; i < Mix::count; ++i) totals.at[i] = combine<Mix>(i, totals.at[i], terms.at[i]);
  }
  reduce_block<Mix>(totals, out + blockIdx.x * Mix::count);
}

template <class Mix>
struct Data {
  template <class Value = TaylorGreen>
  explicit Data(Value value = {}) : cubes(Mix::fields, mix_cells, mix_ghosts, value) {
    int resident = 0;
    check_cuda(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0));
    check_cuda(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, fused<Mix, false>, threads, 0));
    blocks *= resident;
    run_fused();
    expected = results();
  }

  void run_fused() const {
    auto* partials = reinterpret_cast<double*>(scratch.storage.get());
    fused<Mix, false><<<blocks, threads>>>(cubes.array(0), cells, partials);
    fused<Mix, true><<<1, threads>>>(partials, blocks, scratch.results.get());
    wait();
  }

  std::vector<double> results() const {
    return scaled<Mix>(download(scratch.results.get(), Mix::count));
  }
  /// The service and the code written by hand are each other's check.
  void check(const std::vector<double>& values) const { expect_close(values, expected, 1e-10); }

  Contender service(Sums sums) const {
    return service_contender(
        mix_grid, sums,
        [&](Service& service) { Mix::text().define(service, Memory::device, cubes.array(0)); },
        Mix::text().diagnostics, [this](const auto& values) { check(values); }, cubes.bytes());
  }

  Cubes cubes;
  Scratch scratch;
  int blocks = 0;
  std::vector<double> expected;
};

/// The compiler drops the loads and arithmetic that this one term does not need.
template <class Mix, int Which>
struct OneTerm {
  const double* fields;
  __device__ double operator()(int cell) const {
    return Mix::terms(fields + element_of(cell)).at[Which];
  }
};

template <class Mix, int Which>
struct CombineOne {
  __device__ double operator()(double a, double b) const { return combine<Mix>(Which, a, b); }
};

template <class Mix, int... Which>
void cub_each(const Data<Mix>& data, std::integer_sequence<int, Which...>) {
  std::size_t size = Scratch::bytes;
  (check_cuda(cub::DeviceReduce::TransformReduce(
       data.scratch.storage.get(), size, thrust::counting_iterator<int>(0),
       data.scratch.results.get() + Which, cells, CombineOne<Mix, Which>{},
       OneTerm<Mix, Which>{data.cubes.array(0)}, identity<Mix>(Which))),
   ...);
  wait();
}

template <class Mix>
void enter_contest(const std::string& contest) {
  const auto data = [=]() -> Data<Mix>& { return data_for<Data<Mix>>(contest); };
  const auto by_hand = [=](const std::function<void()>& run) -> Contender {
    check_cuda(cudaMemset(data().scratch.results.get(), 0xff, Mix::count * sizeof(double)));
    return {run, [=] { data().check(data().results()); }, data().cubes.bytes()};
  };
  enter(contest, "read_limit", calls, [=] { return read_limit(data().cubes); });
  for (const Sums sums : {Sums::reproducible, Sums::fast}) {
    enter(contest, sums == Sums::fast ? "onepass_fast" : "onepass", calls,
          [=] { return data().service(sums); });
  }
  enter(contest, "fused_by_hand", calls, [=] { return by_hand([=] { data().run_fused(); }); });
  enter(contest, "cub_each", calls, [=] {
    return by_hand([=] { cub_each(data(), std::make_integer_sequence<int, Mix::count>{}); });
  });
}

/// Random flows that are hard on a sum's window, or on a quick division.
struct Hard {
  enum Kind { ordinary, wide, rising, mostly_zero } kind;

  __device__ double operator()(long long field, long long i, long long j, long long k) const {
    const double chance = Random{}(9, i, j, k);
    const double height = kind == wide ? chance : (i + j + k) / (3.0 * mix_cells);
    const double scale = kind == wide || kind == rising ? exp10(300 * height - 160) : 1;
    const double random = Random{}(field, i, j, k);
    if (field == 0 || field == 4) return scale * (1 + random + field);
    return kind == mostly_zero && chance > 0.01 ? 0 : scale * random;
  }
};

void enter_hard_data() {
  for (const auto& [kind, name] : {std::pair{Hard::ordinary, "ordinary"},
                                   {Hard::wide, "300_decades"},
                                   {Hard::rising, "rising"},
                                   {Hard::mostly_zero, "mostly_zero"}}) {
    enter("flow30_data", name, calls, [data = Hard{kind}, key = name] {
      return data_for<Data<Flow30<false>>>(key, data).service(Sums::reproducible);
    });
  }
}

}  // namespace

void enter_flow_contests() {
  enter_contest<Flow30<false>>("flow30_pointwise");
  enter_contest<Flow30<true>>("flow30_gradients");
  enter_contest<Mhd24>("mhd24");
  enter_contest<Flame20>("flame20");
  enter_hard_data();
}

}  // namespace onepass::bench
