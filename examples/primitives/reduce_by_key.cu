// Sums runs of one sign, then reduces those sums again without leaving the registers.

#include <cstdio>
#include <onepass/reduce_by_key.cuh>
#include <vector>

constexpr int threads = 32;
constexpr int items = 3;

__managed__ int data[threads * items] = {-1, 1, 1, -1, 1, 2, 0, -1, 1, 1};
__managed__ int size = 10;
__managed__ int largest;

__global__ void sum_runs() {
  using Reduce = onepass::BlockReduceByKey<threads, items, int, bool>;
  __shared__ Reduce::Scratch scratch;
  Reduce block(scratch);

  int values[items];
  bool keys[items];
  for (int i = 0; i < items; ++i) {
    values[i] = data[threadIdx.x * items + i];
    keys[i] = values[i] >= 0;
  }
  const int count = block.by_key(keys, values, onepass::ops::Sum{}, size);
  for (int i = 0; i < items; ++i) data[threadIdx.x * items + i] = values[i];

  const bool no_heads[items] = {};
  block.by_flag(no_heads, values, onepass::ops::Max{}, count);
  if (threadIdx.x == 0) {
    size = count;
    largest = values[0];
  }
}

int main() {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return 77;
  sum_runs<<<1, threads>>>();
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  const std::vector<int> sums(&data[0], &data[size]);
  for (const int sum : sums) std::printf("%d ", sum);
  std::printf("of which the largest is %d\n", largest);
  return sums == std::vector{-1, 2, -1, 3, -1, 2} && largest == 3 ? 0 : 1;
}
