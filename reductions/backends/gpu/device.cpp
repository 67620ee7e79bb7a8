// The current GPU as a Device.

#include <bit>
#include <map>
#include <mutex>

#include "reductions/backends/gpu/box_copier.hpp"
#include "reductions/backends/gpu/executor.hpp"
#include "reductions/base/cuda.hpp"

namespace onepass::detail {
namespace {

cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }

class GpuMarker final : public Marker {
 public:
  void record(void* stream) override {
    check_cuda(cudaEventRecord(event_.get(), as_stream(stream)));
  }
  void wait() override { check_cuda(cudaEventSynchronize(event_.get())); }
  void hold_back(void* stream) override {
    check_cuda(cudaStreamWaitEvent(as_stream(stream), event_.get()));
  }

 private:
  Event event_ = make_event();
};

class GpuDevice final : public Device {
 public:
  [[nodiscard]] Memory memory() const override { return Memory::device; }

  Allocation allocate(std::size_t bytes, Memory memory, bool recycled) override {
    return gpu_allocation(bytes, memory, recycled);
  }
  std::size_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total));
    return free;
  }
  void check_reachable(const void* pointer, const char* what) override {
    require_device_memory(pointer, what);
  }
  void fill_with_zeros(void* memory, std::size_t bytes, void* stream) override {
    check_cuda(cudaMemsetAsync(memory, 0, bytes, as_stream(stream)));
  }
  void copy(void* to, const void* from, std::size_t bytes, void* stream) override {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, as_stream(stream)));
  }

  std::shared_ptr<void> make_stream() override { return detail::make_stream(); }
  void wait(void* stream) override { check_cuda(cudaStreamSynchronize(as_stream(stream))); }
  std::unique_ptr<Marker> make_marker() override { return std::make_unique<GpuMarker>(); }

  std::unique_ptr<Executor> make_executor(const Graph& graph, const PassPlan& plan,
                                          Target target) override {
    return make_cuda_executor(graph, plan, std::move(target));
  }
  std::unique_ptr<BoxCopier> make_copier() override { return make_gpu_copier(); }
  std::unique_ptr<Fourier> make_fourier(const Planes& shape) override {
    return make_cuda_fourier(shape);
  }
};

}  // namespace

Device& gpu_device(const char* user) {
  require_gpu(user);
  static auto* const device = new GpuDevice;  // Never destroyed, since a service may close at exit.
  return *device;
}

Allocation gpu_allocation(std::size_t bytes, Memory memory, bool recycled) {
  const auto fresh = [memory](std::size_t size) {
    return memory == Memory::device ? Allocation(device_array<char>(size))
                                    : Allocation(pinned_array<char>(size));
  };
  if (!recycled || bytes > tuning::recycled_bytes) return fresh(bytes);
  static std::mutex mutex;
  // Never destroyed: CUDA's runtime may be gone by then.
  static auto* const spare = new std::multimap<std::tuple<int, Memory, std::size_t>, Allocation>;
  constexpr std::size_t page = 4096;
  const std::tuple key{current_gpu(), memory, std::bit_ceil(std::max(bytes, page))};
  const std::lock_guard lock(mutex);
  const auto kept = spare->extract(key);
  const Allocation allocation = kept ? kept.mapped() : fresh(std::get<2>(key));
  return {allocation.get(), [key, allocation](char* /*memory*/) {
            const std::lock_guard returning(mutex);
            spare->emplace(key, allocation);
          }};
}

Allocation copy_to_gpu(std::span<const std::byte> bytes) {
  Allocation allocation = gpu_allocation(bytes.size(), Memory::device);
  check_cuda(cudaMemcpy(allocation.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  // A small copy may still be on its way, unseen by other streams.
  check_cuda(cudaStreamSynchronize(nullptr));
  return allocation;
}

}  // namespace onepass::detail
