// Five rounds of reduce-by-key over one long array. Each drops four more bits of the keys and
// merges about a tenth of the items. Both sides give the same dense output.

#include <cuda_pipeline.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cuda/atomic>

#include "benchmarks/primitives/contest.hpp"
#include "onepass/all_reduce.cuh"
#include "onepass/reduce_by_key.cuh"

namespace onepass::bench {
namespace {

constexpr int size = 1 << 26;
constexpr int rounds = 5;
constexpr int dropped_bits = 4;
constexpr int threads = 64;
constexpr int items = 31;
constexpr int tile = threads * items;

struct Coarsen {
  __host__ __device__ unsigned operator()(unsigned key) const { return key >> dropped_bits; }
};

struct Pairs {
  unsigned* keys;
  int* values;
};

/// What a run of tiles tells the later ones: its segments, and the sum of its last.
struct alignas(8) Status {
  enum : unsigned { unknown, of_tile, of_all };
  unsigned known : 2;
  unsigned segments : 30;
  int open;
};

struct LaterThenEarlier {
  __device__ Status operator()(Status later, Status earlier) const {
    return {Status::of_all, static_cast<unsigned>(later.segments + earlier.segments),
            later.segments > 0 ? later.open : later.open + earlier.open};
  }
};

/// One warp publishes its tile's status and gathers that of all earlier tiles.
__device__ Status look_back(Status own, unsigned long long* board) {
  const auto entry = [&](int number) {
    return cuda::atomic_ref<unsigned long long, cuda::thread_scope_device>(board[number]);
  };
  const auto publish = [&](Status status) {
    if (threadIdx.x != 0) return;
    entry(blockIdx.x)
        .store(cuda::std::bit_cast<unsigned long long>(status), cuda::memory_order_relaxed);
  };
  publish(own);
  Status before{Status::of_all, 0, 0};
  unsigned complete = 0;
  for (int other = blockIdx.x - 1 - threadIdx.x; complete == 0; other -= 32) {
    Status status{other < 0 ? Status::of_all : Status::unknown, 0, 0};
    while (status.known == Status::unknown) {
      status = cuda::std::bit_cast<Status>(entry(other).load(cuda::memory_order_relaxed));
    }
    complete = __ballot_sync(~0U, status.known == Status::of_all);
    const int needed = complete == 0 ? 32 : __ffs(complete);
    before = LaterThenEarlier{}(before, warp_all_reduce(status, LaterThenEarlier{}, needed));
  }
  publish(LaterThenEarlier{}(own, before));
  return before;
}

/// A tile goes through all rounds in registers. Only its first and last segments can reach into
/// other tiles, and the look-back that places the output also joins those.
__global__ void __launch_bounds__(threads)
    five_rounds(Pairs in, Pairs out, unsigned long long* board, int* total) {
  using Reduce = BlockReduceByKey<threads, items, int, unsigned>;
  __shared__ union {
    typename Reduce::Scratch scratch;
    struct {
      alignas(16) unsigned keys[tile];
      int values[tile];
    };
  } shared;
  __shared__ Status before;
  const int start = blockIdx.x * tile;
  const int first = threadIdx.x * items;
  int count = min(size - start, tile);
  const auto joins = [&](int i) {
    return i > 0 && i < size && (in.keys[i - 1] ^ in.keys[i]) >> rounds * dropped_bits == 0;
  };
  const int continues = joins(start) ? 1 : 0;
  const int continued = joins(start + count) ? 1 : 0;

  static_assert(size % 4 == 0 && tile % 4 == 0, "items are copied four at a time");
#pragma unroll
  for (int step = 0; step < tile; step += 4 * threads) {
    const int i = step + 4 * threadIdx.x;
    if (i >= count) break;
    __pipeline_memcpy_async(shared.keys + i, in.keys + start + i, 16);
    __pipeline_memcpy_async(shared.values + i, in.values + start + i, 16);
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  unsigned keys[items];
  int values[items];
#pragma unroll
  for (int i = 0; i < items; ++i) {
    keys[i] = shared.keys[first + i];
    values[i] = shared.values[first + i];
  }
  __syncthreads();
  Reduce reduce(shared.scratch);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    for (unsigned& key : keys) key = Coarsen{}(key);
    count = reduce.by_key(keys, values, ops::Sum{}, count);
  }

  __syncthreads();
#pragma unroll
  for (int i = 0; i < items; ++i) {
    shared.keys[first + i] = keys[i];
    shared.values[first + i] = values[i];
  }
  __syncthreads();
  if (threadIdx.x < 32) {
    const auto segments = static_cast<unsigned>(count - continues);
    const Status found = look_back({Status::of_tile, segments, shared.values[count - 1]}, board);
    if (threadIdx.x == 0) before = found;
  }
  __syncthreads();
  const int place = before.segments - continues;
  for (int i = threadIdx.x; i < count - continued; i += threads) {
    out.keys[place + i] = shared.keys[i];
    out.values[place + i] = shared.values[i] + (i < continues ? before.open : 0);
  }
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *total = place + count;
}

struct Data {
  /// With one chance in ten for each round, an item first equals the one before it in that round.
  Data() {
    unsigned key = 0;
    for (unsigned long long i = 0; i < size; ++i) {
      int round = 1;
      while (round <= rounds && scramble(8 * i + round) % 10 != 0) ++round;
      keys.push_back(key ^= 1U << (round * dropped_bits - 1));
      values.push_back(static_cast<int>(scramble(8 * i) % 2001) - 1000);
    }
  }

  /// One round, by the serial definition.
  void shrink() {
    std::size_t count = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const unsigned key = Coarsen{}(keys[i]);
      const bool joins = count > 0 && keys[count - 1] == key;
      count += joins ? 0 : 1;
      values[count - 1] = values[i] + (joins ? values[count - 1] : 0);
      keys[count - 1] = key;
    }
    keys.resize(count);
    values.resize(count);
  }

  std::vector<unsigned> keys;
  std::vector<int> values;
};

struct DevicePairs {
  DeviceArray<unsigned> keys = device_array<unsigned>(size);
  DeviceArray<int> values = device_array<int>(size);

  Pairs get() const { return {keys.get(), values.get()}; }
};

}  // namespace

void reduce_by_key_contests() {
  Data data;
  const DevicePairs in{to_device(data.keys), to_device(data.values)};
  const DevicePairs out;
  const DevicePairs spare;
  const DeviceArray<int> total = device_array<int>(1);
  // CUB is told each round's length in advance, which spares it four waits for the GPU.
  std::vector<int> sizes;
  for (int round = 0; round < rounds; ++round, data.shrink())
    sizes.push_back(static_cast<int>(data.keys.size()));
  const auto right = [&] {
    return holds(total, std::vector{static_cast<int>(data.keys.size())}) &&
           holds(out.keys, data.keys) && holds(out.values, data.values);
  };

  const auto cub_round = [&](void* storage, std::size_t& bytes, Pairs from, Pairs to, int count) {
    check_cuda(cub::DeviceReduce::ReduceByKey(
        storage, bytes, thrust::make_transform_iterator(from.keys, Coarsen{}), to.keys, from.values,
        to.values, total.get(), cuda::std::plus<>{}, count));
  };
  std::size_t bytes = 0;
  cub_round(nullptr, bytes, in.get(), out.get(), size);
  const DeviceArray<char> storage = device_array<char>(bytes);
  const auto five_calls = [&] {
    Pairs from = in.get();
    for (int round = 0; round < rounds; ++round) {
      const Pairs to = round % 2 == 0 ? out.get() : spare.get();
      cub_round(storage.get(), bytes, from, to, sizes[round]);
      from = to;
    }
  };

  constexpr int tiles = (size - 1) / tile + 1;
  const auto board = device_array<unsigned long long>(tiles);
  const auto one_kernel = [&] {
    check_cuda(cudaMemsetAsync(board.get(), 0, tiles * sizeof(Status)));
    five_rounds<<<tiles, threads>>>(in.get(), out.get(), board.get(), total.get());
  };
  contest("reduce_by_key/to_" + std::to_string(100 * data.keys.size() / size) + "_percent", 21,
          {{"onepass", one_kernel, right}, {"cub_five_calls", five_calls, right, 3}});
}

}  // namespace onepass::bench
