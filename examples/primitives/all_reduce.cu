// Each thread block centres a row on its mean and finds its peak, with one barrier for both.

#include <cstdio>
#include <onepass/all_reduce.cuh>

namespace ops = onepass::ops;

constexpr int threads = 128;
constexpr int rows = 3;
constexpr int width = 101;

__managed__ float table[rows][width];
__managed__ int peaks[rows];

__global__ void centre_rows() {
  using Reduce = onepass::BlockAllReduce<threads, float, onepass::Indexed<float>>;
  __shared__ Reduce::Scratch scratch;
  Reduce block(scratch);

  const int i = threadIdx.x;
  const float x = i < width ? table[blockIdx.x][i] : 0;
  float sum = x;
  onepass::Indexed<float> peak{x, i};
  block.reduce_each(width, onepass::in_place(sum, ops::Sum{}),
                    onepass::in_place(peak, ops::ArgMax{}));

  if (i < width) table[blockIdx.x][i] = x - sum / width;  // Every thread has the sum.
  if (i == 0) peaks[blockIdx.x] = peak.index;
}

int main() {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return 77;
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < width; ++i) table[row][i] = static_cast<float>((i + row) % width);
  }
  centre_rows<<<rows, threads>>>();
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  for (int row = 0; row < rows; ++row) {
    std::printf("row %d peaks at %d, %g above its mean\n", row, peaks[row], table[row][peaks[row]]);
    if (peaks[row] != 100 - row || table[row][peaks[row]] != 50) return 1;
  }
}
