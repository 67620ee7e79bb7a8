// Tiles of random lengths and segments, alone or carried on, against a serial loop.

#include "onepass/reduce_by_key.cuh"
#include "tests/primitives/affine.cuh"
#include "tests/primitives/support.hpp"

namespace onepass::test {
namespace {

using GpuReduceByKey = OnGpu;

struct Item {
  long long key;
  Affine value;
  bool flag;
};

/// Counts its calls on items that lie past the valid count, which have an even scale.
struct Watchful {
  int* trespasses;

  __device__ Affine operator()(const Affine& a, const Affine& b) const {
    if ((a.scale & b.scale & 1U) == 0) atomicAdd(trespasses, 1);
    return Compose{}(a, b);
  }
};

enum class Mode { keys, flags, two_rounds };

/// Appends every tile's aggregates to `out`. counts[0] gets their number, and counts[1] the number
/// of calls on items past the valid count.
template <int Threads, int Items>
__global__ void __launch_bounds__(Threads)
    reduce_tiles(const Item* in, const int* valid, int tiles, Mode mode, bool carried, Item* out,
                 int* counts) {
  using Reduce = BlockReduceByKey<Threads, Items, Affine, long long>;
  __shared__ typename Reduce::Scratch scratch;
  Reduce reduce(scratch);
  typename Reduce::Carry carries[2];
  const int first = static_cast<int>(threadIdx.x + blockDim.x * threadIdx.y) * Items;
  const Watchful op{counts + 1};
  int written = 0;
  for (int tile = 0; tile < tiles; in += valid[tile++]) {
    long long keys[Items];
    Affine values[Items];
    bool flags[Items];
    for (int i = 0; i < Items; ++i) {
      const Item item = first + i < valid[tile] ? in[first + i] : Item{};
      keys[i] = item.key;
      values[i] = item.value;
      flags[i] = item.flag;
    }
    int count = valid[tile];
    if (mode == Mode::flags) {
      count = reduce.by_flag(flags, values, op, count, carried ? carries : nullptr);
    }
#pragma unroll 1
    for (int round = 0; round < (mode == Mode::keys ? 1 : mode == Mode::flags ? 0 : 2); ++round) {
      for (long long& key : keys) key >>= round;
      count = reduce.by_key(keys, values, op, count, carried ? carries + round : nullptr);
    }
    for (int i = 0; i < Items; ++i) {
      if (first + i < count) out[written + first + i] = {keys[i], values[i]};
    }
    written += count;
  }
  if (first != (Threads - 1) * Items) return;
  // The segments that are still open, oldest first. The first round's has yet to go through the
  // second round.
  if (carries[1].open) out[written++] = {carries[1].key, carries[1].value};
  const long long key = carries[0].key >> (mode == Mode::two_rounds ? 1 : 0);
  if (carries[1].open && carries[1].key == key) {
    out[written - 1].value = op(carries[1].value, carries[0].value);
  } else if (carries[0].open) {
    out[written++] = {key, carries[0].value};
  }
  counts[0] = written;
}

std::vector<Item> serial(const std::vector<Item>& items, const std::vector<int>& valid, Mode mode,
                         bool carried) {
  std::vector<Item> out;
  auto item = items.begin();
  for (const int count : valid) {
    for (int i = 0; i < count; ++i, ++item) {
      const long long key = item->key >> (mode == Mode::two_rounds ? 1 : 0);
      if (out.empty() || (i == 0 && !carried) ||
          (mode == Mode::flags ? item->flag : key != out.back().key)) {
        out.push_back({key, item->value});
      } else {
        out.back().value = Compose{}(out.back().value, item->value);
      }
    }
  }
  return out;
}

template <int Threads, int Items>
void check(dim3 shape = Threads) {
  constexpr int tile = Threads * Items;
  Random random(tile);
  for (const int length : {1, 2, 7, 40 * Items, 2 * tile, 1000 * tile}) {
    std::vector<int> valid{0, tile, tile, 0, 1, tile - 1};
    for (int i = 0; i < 4; ++i) valid.push_back(between(random, 0, tile));
    std::vector<Item> items;
    long long key = 0;
    for (const int count : valid) {
      for (int i = 0; i < count; ++i) {
        if (random() % length == 0) key = (key + between(random, 1, 3)) % 4 + (random() % 2 << 40U);
        items.push_back({key, affine_from(random()), random() % length == 0});
      }
    }
    Placed<Item> in(items);
    Placed<int> counts(valid);
    for (int variant = 0; variant < 6; ++variant) {
      const auto mode = static_cast<Mode>(variant / 2);
      const bool carried = variant % 2 == 1;
      SCOPED_TRACE(testing::Message() << Threads << " x " << Items << ", segments of " << length
                                      << ", variant " << variant);
      Placed<Item> out(std::vector<Item>(items.size()));
      Placed<int> totals({-1, 0});
      reduce_tiles<Threads, Items><<<1, shape>>>(in.data(), counts.data(), std::ssize(valid), mode,
                                                 carried, out.data(), totals.data());
      const std::vector<Item> expected = serial(items, valid, mode, carried);
      ASSERT_EQ(totals.read(), (std::vector{static_cast<int>(expected.size()), 0}));
      const std::vector<Item>& results = out.read();
      for (std::size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(results[i].value == expected[i].value) << i;
        ASSERT_TRUE(mode == Mode::flags || results[i].key == expected[i].key) << i;
      }
    }
  }
}

TEST_F(GpuReduceByKey, WithinOneWarp) {
  check<1, 1>();
  check<20, 3>();
}

TEST_F(GpuReduceByKey, WithAShortLastWarp) {
  check<33, 4>();
  check<100, 2>({10, 10});
}

TEST_F(GpuReduceByKey, WithWholeWarps) {
  check<128, 8>();
  check<256, 7>();
  check<1024, 1>();
}

__global__ void sum_runs_of_one_sign(int* data, int* count) {
  using Reduce = BlockReduceByKey<5, 2, int, bool>;
  __shared__ Reduce::Scratch scratch;
  int values[2];
  bool keys[2];
  for (int i = 0; i < 2; ++i) {
    values[i] = data[2 * threadIdx.x + i];
    keys[i] = values[i] >= 0;
  }
  count[threadIdx.x] = Reduce(scratch).by_key(keys, values, ops::Sum{});
  for (int i = 0; i < 2; ++i) data[2 * threadIdx.x + i] = values[i];
}

TEST_F(GpuReduceByKey, SumsRunsOfOneSign) {
  Placed<int> data({-1, 1, 1, -1, 1, 2, 0, -1, 1, 1});
  Placed<int> count({0, 0, 0, 0, 0});
  sum_runs_of_one_sign<<<1, 5>>>(data.data(), count.data());
  EXPECT_EQ(count.read(), (std::vector{6, 6, 6, 6, 6}));
  std::vector<int> sums = data.read();
  sums.resize(6);
  EXPECT_EQ(sums, (std::vector{-1, 2, -1, 3, -1, 2}));
}

}  // namespace
}  // namespace onepass::test
