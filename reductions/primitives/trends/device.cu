// Sizes and launches the kernels of trends.

#include <algorithm>

#include "reductions/base/cuda.hpp"
#include "reductions/primitives/trends/device.hpp"
#include "reductions/primitives/trends/pairs.cuh"
#include "reductions/primitives/trends/search.cuh"

namespace onepass::detail {
namespace trends {
namespace {

Index ceiling(Index a, Index b) { return (a + b - 1) / b; }

/// Device memory that only grows.
template <class T>
class GrowingArray {
 public:
  T* at_least(Index size) {
    if (size > size_) {
      size_ = 0;
      memory_.reset();
      memory_ = device_array<T>(size);
      size_ = size;
    }
    return memory_.get();
  }

 private:
  DeviceArray<T> memory_;
  Index size_ = 0;
};

class Finder final : public DeviceTrends {
 public:
  explicit Finder(int run) : run_(run) {}

  std::size_t find(const Sequence& series, double threshold, std::span<Trend> out,
                   void* stream) override {
    if (!out.empty()) require_device_memory(out.data(), "the array for the trends");
    mark(series, threshold, static_cast<cudaStream_t>(stream));
    return pair(out, static_cast<cudaStream_t>(stream));
  }

  std::vector<Trend> fetch(const Sequence& series, double threshold, void* stream) override {
    std::vector<Trend> trends(find(series, threshold, {}, stream));
    if (trends.empty()) return trends;
    const DeviceArray<Trend> out = device_array<Trend>(trends.size());
    pair({out.get(), trends.size()}, static_cast<cudaStream_t>(stream));
    check_cuda(cudaMemcpy(trends.data(), out.get(), trends.size() * sizeof(Trend),
                          cudaMemcpyDeviceToHost));
    return trends;
  }

 private:
  void mark(const Sequence& series, double threshold, cudaStream_t stream) {
    const bool ratio = !series.divisors.empty();
    require_device_memory(series.values.data(), "the series");
    if (ratio) require_device_memory(series.divisors.data(), "the array of divisors");
    input_ = {series.values.data(), ratio ? series.divisors.data() : nullptr,
              std::ssize(series.values), threshold};
    const Index tiles = ceiling(input_.size, tile_marks);
    unsigned* bits = bits_.at_least(tiles * tile_marks / 32);
    check_cuda(cudaMemsetAsync(bits, 0, tiles * tile_marks / 8, stream));
    marks_ = {reinterpret_cast<const uint4*>(bits), tiles};

    const Index filling = ceiling(input_.size, resident_threads_ * step) * step;
    const int run = run_ != 0 ? run_ : static_cast<int>(std::min<Index>(filling, longest_run));
    Index count = ceiling(input_.size, Index{run} * threads);
    Outline* from = outlines_.at_least(count + ceiling(count, threads));
    Outline* to = from + count;
    (ratio ? search_runs<true> : search_runs<false>)<<<count, threads, 0, stream>>>(input_, run,
                                                                                    bits, from);
    for (; count > 1; count = ceiling(count, threads), std::swap(from, to)) {
      join_outlines<<<ceiling(count, threads), threads, 0, stream>>>(input_, from, count, bits, to);
    }
    count_marks<<<parts(), part_threads, 0, stream>>>(marks_, counts_.get());
    check_cuda(cudaGetLastError());
  }

  std::size_t pair(std::span<Trend> out, cudaStream_t stream) {
    pair_marks<<<parts(), part_threads, 0, stream>>>(input_, marks_, counts_.get(), out.data(),
                                                     std::ssize(out), total_.get());
    check_cuda(cudaGetLastError());
    check_cuda(cudaStreamSynchronize(stream));
    return *total_;
  }

  unsigned parts() const { return std::min<Index>(marks_.tiles, most_parts); }

  int run_;
  Index resident_threads_ =
      Index{gpu_attribute(cudaDevAttrMultiProcessorCount)} * blocks_on_a_multiprocessor * threads;
  Input input_{};
  Marks marks_{};
  GrowingArray<unsigned> bits_;
  GrowingArray<Outline> outlines_;
  DeviceArray<MarkCount> counts_ = device_array<MarkCount>(most_parts);
  PinnedArray<Index> total_ = pinned_array<Index>(1);
};

}  // namespace
}  // namespace trends

std::unique_ptr<DeviceTrends> make_device_trends(int run) {
  require_gpu("a series in device memory");
  return std::make_unique<trends::Finder>(run);
}

}  // namespace onepass::detail
