// Copies boxes on the GPU: one launch, with a thread block for each chunk of cells.

#include "reductions/backends/gpu/box_copier.hpp"
#include "reductions/backends/interface/copied_types.hpp"
#include "reductions/base/cuda.hpp"
#include "reductions/base/tuning.hpp"

namespace onepass::detail {
namespace {

using tuning::block_threads;
using tuning::copies_in_flight;

template <class From, class To>
__device__ void copy_chunk(const BoxCopier::Job& job, const BoxCopier::Chunk& chunk,
                           const Displacement& displacement) {
  // All loads come before the first store, so that they are under way together.
  From values[copies_in_flight];
  char* targets[copies_in_flight];
#pragma unroll
  for (int item = 0; item < copies_in_flight; ++item) {
    const unsigned cell = threadIdx.x + item * block_threads;
    if (cell >= chunk.cells) break;
    const unsigned along = chunk.first[0] + cell;
    const unsigned row = chunk.first[1] + along / job.cells[0];
    const unsigned i = along % job.cells[0];
    const unsigned j = row % job.cells[1];
    const unsigned k = chunk.first[2] + row / job.cells[1];
    values[item] = *reinterpret_cast<const From*>(address_in(job.from, displacement.from, i, j, k));
    targets[item] = address_in(job.to, displacement.to, i, j, k);
  }
#pragma unroll
  for (int item = 0; item < copies_in_flight; ++item) {
    if (threadIdx.x + item * block_threads < chunk.cells)
      put_copied<From, To>(targets[item], values[item]);
  }
}

__global__ void __launch_bounds__(block_threads)
    copy_boxes(const BoxCopier::Job* __restrict__ jobs, const BoxCopier::Chunk* __restrict__ chunks,
               Displacement displacement) {
  const BoxCopier::Chunk chunk = chunks[blockIdx.x];
  const BoxCopier::Job job = jobs[chunk.job];
  with_copied_types(job, [&](auto from, auto to) {
    copy_chunk<decltype(from), decltype(to)>(job, chunk, displacement);
  });
}

class GpuCopier final : public BoxCopier {
 public:
  GpuCopier() : BoxCopier(block_threads * copies_in_flight) {}

  void run(const Displacement& displacement, void* stream) override {
    if (chunks.empty()) return;
    copy_boxes<<<static_cast<unsigned>(chunks.size()), block_threads, 0,
                 static_cast<cudaStream_t>(stream)>>>(jobs_.get(), chunks_.get(), displacement);
    check_cuda(cudaGetLastError());
  }

 private:
  void send_tables(bool first, void* stream) override {
    const auto send = [&](auto& to, const auto& table) {
      check_cuda(cudaMemcpyAsync(to.get(), table.data(), std::span(table).size_bytes(),
                                 cudaMemcpyHostToDevice, static_cast<cudaStream_t>(stream)));
    };
    if (first) {
      jobs_ = device_array<Job>(jobs.size());
      chunks_ = device_array<Chunk>(chunks.size());
      send(chunks_, chunks);
    }
    send(jobs_, jobs);
  }

  DeviceArray<Job> jobs_;
  DeviceArray<Chunk> chunks_;
};

}  // namespace

std::unique_ptr<BoxCopier> make_gpu_copier() { return std::make_unique<GpuCopier>(); }

}  // namespace onepass::detail
