#pragma once
// The one interface to a processor, a CPU or a GPU: its memory, its queue of work, and the three
// things that it can run. Those are passes over cells, copies of boxes, and Fourier transforms.

#include <cstdint>
#include <memory>

#include "onepass/options.hpp"
#include "reductions/backends/interface/box_copier.hpp"
#include "reductions/backends/interface/fourier.hpp"

namespace onepass::detail {

class Executor;
class Graph;
struct PassPlan;
struct Target;

using Allocation = std::shared_ptr<char>;

/// A point in a stream's work. On a CPU all work is done on return, so there is nothing to wait
/// for.
class Marker {
 public:
  Marker() = default;
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  virtual ~Marker() = default;

  /// Marks the end of what has been queued on a stream so far.
  virtual void record(void* /*stream*/) {}
  /// Makes the host wait until the marked work is done.
  virtual void wait() {}
  /// Makes later work on a stream wait for the marked work.
  virtual void hold_back(void* /*stream*/) {}
};

/// A `stream` is a cudaStream_t. A GPU queues the work on it, and a CPU ignores it.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Where the processor's own memory is.
  [[nodiscard]] virtual Memory memory() const = 0;
  /// Allocates memory that the processor can reach, so a GPU's host memory is pinned. A small
  /// `recycled` allocation goes to the next caller once it is released, so all work on it must be
  /// done by then.
  virtual Allocation allocate(std::size_t bytes, Memory memory, bool recycled) = 0;
  /// How much of a GPU's own memory is free. For a CPU, ask the ComputeNode.
  virtual std::size_t free_bytes() { return SIZE_MAX; }
  /// Throws InputError if the processor cannot reach a pointer. The message calls the pointer
  /// `what`.
  virtual void check_reachable(const void* /*pointer*/, const char* /*what*/) {}
  virtual void fill_with_zeros(void* memory, std::size_t bytes, void* stream) = 0;
  /// Copies between the processor's memory and the host's, in either direction.
  virtual void copy(void* to, const void* from, std::size_t bytes, void* stream) = 0;

  virtual std::shared_ptr<void> make_stream() { return nullptr; }
  virtual void wait(void* /*stream*/) {}
  virtual std::unique_ptr<Marker> make_marker() { return std::make_unique<Marker>(); }

  virtual std::unique_ptr<Executor> make_executor(const Graph& graph, const PassPlan& plan,
                                                  Target target) = 0;
  virtual std::unique_ptr<BoxCopier> make_copier() = 0;
  /// Loads FFTW or cuFFT. Throws Error if it cannot.
  virtual std::unique_ptr<Fourier> make_fourier(const Planes& shape) = 0;
};

Device& cpu_device();
/// How many threads the CPU shares its work among.
int cpu_threads();
/// The current GPU. Throws Error if there is none, saying that `user` needs one.
Device& gpu_device(const char* user = "the cuda back end");

inline Device& device_for(Backend backend) {
  return backend == Backend::cuda ? gpu_device() : cpu_device();
}

inline Backend backend_for(Memory memory) {
  return memory == Memory::device ? Backend::cuda : Backend::cpu;
}

inline Memory memory_of(Backend backend) {
  return backend == Backend::cuda ? Memory::device : Memory::host;
}

}  // namespace onepass::detail
