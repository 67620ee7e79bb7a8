// The CPU as a Device.

#include "reductions/backends/interface/device.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "reductions/backends/cpu/executor.hpp"
#include "reductions/backends/interface/copied_types.hpp"
#include "reductions/base/float_mode.hpp"

namespace onepass::detail {
namespace {

class CpuCopier final : public BoxCopier {
 public:
  CpuCopier() : BoxCopier(tuning::cells_in_a_cpu_copy) {}

  void run(const Displacement& displacement, void* /*stream*/) override {
#pragma omp parallel if (all_cells_ >= tuning::cells_worth_threads)
    {
      const DefaultFloatMode mode;
#pragma omp for schedule(static) nowait
      for (const Chunk& chunk : chunks) {
        with_copied_types(jobs[chunk.job], [&](auto from, auto to) {
          copy_rows<decltype(from), decltype(to)>(jobs[chunk.job], chunk, displacement);
        });
      }
    }
  }

 private:
  void send_tables(bool first, void* /*stream*/) override {
    for (std::size_t i = 0; first && i < chunks.size(); ++i) all_cells_ += chunks[i].cells;
  }

  template <class From, class To>
  static void copy_rows(const Job& job, const Chunk& chunk, const Displacement& displacement) {
    const Word from_step = job.from.strides[0];
    const Word to_step = job.to.strides[0];
    const bool dense =
        sizeof(From) == from_step && sizeof(From) == to_step && sizeof(To) == to_step;
    Word i = chunk.first[0];
    Word j = chunk.first[1];
    Word k = chunk.first[2];
    for (Word left = chunk.cells; left > 0; i = 0) {
      const Word length = std::min<Word>(left, job.cells[0] - i);
      const char* from = address_in(job.from, displacement.from, i, j, k);
      char* to = address_in(job.to, displacement.to, i, j, k);
      if (dense) std::memcpy(to, from, length * sizeof(From));
      for (Word n = 0; !dense && n < length; ++n)
        put_copied<From, To>(to + n * to_step,
                             *reinterpret_cast<const From*>(from + n * from_step));
      left -= length;
      if (++j < job.cells[1]) continue;
      j = 0;
      ++k;
    }
  }

  Word all_cells_ = 0;
};

class CpuDevice final : public Device {
 public:
  [[nodiscard]] Memory memory() const override { return Memory::host; }

  Allocation allocate(std::size_t bytes, Memory /*memory*/, bool /*recycled*/) override {
    static constexpr std::align_val_t alignment{128};
    return {static_cast<char*>(::operator new(bytes, alignment)),
            [](char* memory) { ::operator delete(memory, alignment); }};
  }

  /// A page lands near the core that first writes it, so each thread clears its own share.
  void fill_with_zeros(void* memory, std::size_t bytes, void* /*stream*/) override {
#pragma omp parallel for
    for (std::size_t i = 0; i < bytes; ++i) static_cast<char*>(memory)[i] = 0;
  }

  void copy(void* to, const void* from, std::size_t bytes, void* /*stream*/) override {
    std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
  }

  std::unique_ptr<Executor> make_executor(const Graph& graph, const PassPlan& plan,
                                          Target target) override {
    return make_cpu_executor(graph, plan, target);
  }
  std::unique_ptr<BoxCopier> make_copier() override { return std::make_unique<CpuCopier>(); }
  std::unique_ptr<Fourier> make_fourier(const Planes& shape) override {
    return make_cpu_fourier(shape);
  }
};

}  // namespace

int cpu_threads() { return omp_get_max_threads(); }

Device& cpu_device() {
  static auto* const device = new CpuDevice;  // Never destroyed, since a service may close at exit.
  return *device;
}

}  // namespace onepass::detail
