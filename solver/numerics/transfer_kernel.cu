#include <algorithm>

#include "reductions/base/cuda.hpp"
#include "solver/numerics/transfer_kernel.hpp"

namespace onepass::solver {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned most_blocks = 128;

__global__ void transfer_kernel(const Transfer* transfers, int count,
                                const double* __restrict__ from, double* __restrict__ to) {
  for (int which = blockIdx.y; which < count; which += gridDim.y) {
    const Transfer transfer = transfers[which];
    const unsigned width = transfer.cells[0];
    const unsigned height = transfer.cells[1];
    const unsigned cells = width * height * transfer.cells[2];
#pragma unroll 4
    for (unsigned i = blockIdx.x * threads + threadIdx.x; i < cells; i += gridDim.x * threads) {
      const auto element = [&](const Transfer::Side& side) {
        return side.start + i % width + i / width % height * side.stride[1] +
               i / width / height * side.stride[2] + blockIdx.z * side.stride[3];
      };
      to[element(transfer.to)] = from[element(transfer.from)];
    }
  }
}

}  // namespace

void launch_transfers(const Transfer* transfers, int count, std::int64_t largest, int components,
                      const double* from, double* to, void* stream) {
  if (count == 0) return;
  const dim3 blocks(std::min<std::int64_t>((largest + threads - 1) / threads, most_blocks),
                    std::min(count, 65535), components);
  transfer_kernel<<<blocks, threads, 0, static_cast<cudaStream_t>(stream)>>>(transfers, count, from,
                                                                             to);
  detail::check_cuda(cudaGetLastError());
}

}  // namespace onepass::solver
