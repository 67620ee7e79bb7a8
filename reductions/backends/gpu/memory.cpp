#include <bit>
#include <map>
#include <mutex>

#include "reductions/backends/gpu/executor.hpp"
#include "reductions/base/cuda.hpp"

namespace onepass::detail {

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
  const Allocation buffer = kept ? kept.mapped() : fresh(std::get<2>(key));
  return {buffer.get(), [key, buffer](char* /*memory*/) {
            const std::lock_guard returning(mutex);
            spare->emplace(key, buffer);
          }};
}

Allocation copy_to_gpu(std::span<const std::byte> bytes) {
  Allocation buffer = gpu_allocation(bytes.size(), Memory::device);
  check_cuda(cudaMemcpy(buffer.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  wait_for_stream(nullptr);  // A small copy may still be on its way, unseen by other streams.
  return buffer;
}

void queue_copy(void* to, const void* from, std::size_t bytes, void* stream) {
  check_cuda(
      cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)));
}

void check_reachable(const void* pointer, const char* what, const char* user) {
  require_gpu(user);
  require_device_memory(pointer, what);
}

void wait_for_stream(void* stream) {
  check_cuda(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)));
}

}  // namespace onepass::detail
