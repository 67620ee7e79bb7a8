// The CUDA back end: compiles a pass, keeps its tables on the device, and launches it.

#include <algorithm>
#include <atomic>

#include "onepass/collective.hpp"
#include "reductions/base/cuda.hpp"
#include "reductions/communicator.hpp"
#include "reductions/cuda/compile.hpp"
#include "reductions/cuda/schedule.hpp"
#include "reductions/kernel.hpp"

namespace onepass::detail {
namespace {

/// What the kernel declares itself, beside the shared memory that it is given.
constexpr int static_shared_bytes = 1024;

/// Marks a word of the record that the kernel has yet to write. A result that happens to equal it
/// is only noticed later, by the event.
constexpr Word pending = 0x7ff4'0e9a'55c3'a1b7;
constexpr unsigned looks_between_queries = 4096;

int attribute(cudaDeviceAttr which) {
  int device = 0;
  int value = 0;
  check_cuda(cudaGetDevice(&device));
  check_cuda(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

template <class T>
DeviceArray<T> upload(const std::vector<T>& values, cudaStream_t stream) {
  DeviceArray<T> array = device_array<T>(values.size());
  check_cuda(cudaMemcpyAsync(array.get(), values.data(), values.size() * sizeof(T),
                             cudaMemcpyHostToDevice, stream));
  return array;
}

template <class T>
DeviceArray<T> zeros(std::size_t count, cudaStream_t stream) {
  DeviceArray<T> array = device_array<T>(count);
  check_cuda(cudaMemsetAsync(array.get(), 0, count * sizeof(T), stream));
  return array;
}

/// A device table that may change with any sample. Each slot stages its own copy, so the host never
/// waits for an earlier transfer.
template <class T>
class ChangingTable {
 public:
  void resize(std::size_t size) {
    size_ = size;
    device_ = device_array<T>(size);
    staging_ = pinned_array<T>(size * queue_depth);
  }
  T* stage(int slot) { return staging_.get() + slot * size_; }
  void send(int slot, cudaStream_t stream) {
    if (size_ == 0) return;
    check_cuda(cudaMemcpyAsync(device_.get(), stage(slot), size_ * sizeof(T),
                               cudaMemcpyHostToDevice, stream));
  }
  [[nodiscard]] const T* device() const { return device_.get(); }

 private:
  std::size_t size_ = 0;
  DeviceArray<T> device_;
  PinnedArray<T> staging_;
};

class CudaKernel final : public Kernel {
 public:
  CudaKernel(const Grid& grid, const Pass& pass, KernelSource source, const std::string& cubin)
      : grid_cells_(grid.cells), pass_(pass), source_(std::move(source)) {
    cudaLibrary_t library = nullptr;
    check_cuda(
        cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    library_.reset(library);
    check_cuda(cudaLibraryGetKernel(&kernel_, library, kernel_name));
    check_cuda(cudaFuncSetAttribute(kernel_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    source_.shared_bytes));
    check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident_, kernel_, block_threads,
                                                             source_.shared_bytes));
    resident_ = std::max(resident_, 1) * attribute(cudaDevAttrMultiProcessorCount);
    uniforms_.resize(pass.uniform_count);
    records_ = pinned_array<Word>(pass.items.words() * queue_depth);
    std::fill_n(records_.get(), pass.items.words() * queue_depth, 0);
    for (int section = 0; section < section_count; ++section) {
      const Group& last = pass.groups.back();
      results_[section] = {
          pass.items.word_of(section, pass.groups[0].first.items[section]),
          pass.items.word_of(section, last.first.items[section] + last.count.items[section])};
    }
    for (Event& event : events_) event = make_event();
  }

  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;
  ~CudaKernel() override {
    if (last_event_ != nullptr) cudaEventSynchronize(last_event_);
  }

  void launch(const Blocks& blocks, std::span<const double> uniforms, int slot,
              void* stream_handle) override {
    auto* stream = static_cast<cudaStream_t>(stream_handle);
    // Launches share their working memory, so they must not overlap.
    if (last_event_ != nullptr && stream != last_stream_) {
      check_cuda(cudaStreamWaitEvent(stream, last_event_));
    }
    if (layout_version_ != blocks.layout_version) lay_out(blocks, stream);
    if (view_version_ != blocks.view_version) send_views(blocks, slot, stream);
    std::ranges::copy(uniforms, uniforms_.stage(slot));
    uniforms_.send(slot, stream);

    for (const auto& [start, end] : results_)
      std::fill(record(slot) + start, record(slot) + end, pending);
    Arguments arguments{tasks_.get(),
                        groups_.get(),
                        walks_.get(),
                        views_.device(),
                        bindings_.get(),
                        constants_.get(),
                        uniforms_.device(),
                        open_sums_.get(),
                        open_record_.get(),
                        finished_tasks_.get(),
                        partials_.get(),
                        record(slot),
                        pass_.items,
                        {grid_cells_[0], grid_cells_[1], grid_cells_[2]},
                        static_cast<int>(blocks.fields.size())};
    void* parameter = &arguments;
    check_cuda(cudaLaunchKernel(kernel_, task_count_, block_threads, &parameter,
                                source_.shared_bytes, stream));
    last_stream_ = stream;
    last_event_ = events_[slot].get();
    check_cuda(cudaEventRecord(last_event_, stream));
  }

  bool collect(int slot, bool wait, std::span<Word> into) override {
    // The record is complete some microseconds before the event says so.
    for (unsigned look = 0; !arrived(slot); ++look) {
      if (wait && look % looks_between_queries != looks_between_queries - 1) continue;
      const cudaError_t status = cudaEventQuery(events_[slot].get());
      if (status == cudaErrorNotReady && wait) continue;
      if (status == cudaErrorNotReady) return false;
      check_cuda(status);
      break;
    }
    std::ranges::copy(pass_.items.items, record(slot));
    merge_records(into.data(), record(slot));
    return true;
  }

 private:
  Word* record(int slot) { return records_.get() + slot * pass_.items.words(); }

  bool arrived(int slot) {
    const auto is_pending = [](Word& word) {
      return std::atomic_ref(word).load(std::memory_order_acquire) == pending;
    };
    return std::ranges::none_of(results_, [&](const auto& run) {
      return std::any_of(record(slot) + run.first, record(slot) + run.second, is_pending);
    });
  }

  void lay_out(const Blocks& blocks, cudaStream_t stream) {
    const LaunchTables tables = schedule(pass_, source_, blocks, resident_);
    task_count_ = static_cast<unsigned>(tables.tasks.size());
    tasks_ = upload(tables.tasks, stream);
    groups_ = upload(tables.groups, stream);
    walks_ = upload(tables.walks, stream);
    partials_ = device_array<Word>(2 * tables.partials);
    views_.resize(blocks.boxes.size() * blocks.fields.size());
    if (layout_version_ == 0) {
      bindings_ = upload(source_.bindings, stream);
      constants_ = upload(source_.constants, stream);
      open_sums_ = zeros<Bits>(pass_.items.items[sum_section] * open_sum_words, stream);
      open_record_ = zeros<Bits>(pass_.items.words(), stream);
      finished_tasks_ = zeros<unsigned>(pass_.groups.size(), stream);
    }
    layout_version_ = blocks.layout_version;
    view_version_ = 0;
  }

  void send_views(const Blocks& blocks, int slot, cudaStream_t stream) {
    FieldView* out = views_.stage(slot);
    for (std::size_t block = 0; block < blocks.boxes.size(); ++block) {
      for (const std::vector<View>& field : blocks.fields) {
        const View& view = field[block];
        const Word size = size_of(view.type);
        *out++ = {static_cast<const char*>(view.data),
                  {view.strides[0] * size, view.strides[1] * size, view.strides[2] * size}};
      }
    }
    views_.send(slot, stream);
    view_version_ = blocks.view_version;
  }

  Index3 grid_cells_;
  const Pass& pass_;
  KernelSource source_;
  CudaOwner<cudaLibrary_t, cudaLibraryUnload> library_;
  cudaKernel_t kernel_ = nullptr;
  int resident_ = 1;
  unsigned task_count_ = 0;
  std::uint64_t layout_version_ = 0;
  std::uint64_t view_version_ = 0;

  DeviceArray<Task> tasks_;
  DeviceArray<GroupTable> groups_;
  DeviceArray<Walk> walks_;
  DeviceArray<int> bindings_;
  DeviceArray<double> constants_;
  ChangingTable<FieldView> views_;
  ChangingTable<double> uniforms_;
  DeviceArray<Bits> open_sums_;
  DeviceArray<Bits> open_record_;
  DeviceArray<unsigned> finished_tasks_;
  DeviceArray<Word> partials_;
  PinnedArray<Word> records_;
  /// The words of a record that the kernel writes.
  std::array<std::pair<Word, Word>, section_count> results_;

  std::array<Event, queue_depth> events_;
  cudaEvent_t last_event_ = nullptr;
  cudaStream_t last_stream_ = nullptr;
};

}  // namespace

std::unique_ptr<Kernel> make_cuda_kernel(MPI_Comm comm, const Graph& graph, const Pass& pass,
                                         Sums sums, const std::vector<Type>& types) {
  int architecture = 0;
  KernelSource source;
  together(comm, [&] {
    if (gpu_count() == 0) throw Error("the cuda back end needs a GPU, and none was found");
    architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                   attribute(cudaDevAttrComputeCapabilityMinor);
    const int shared = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_shared_bytes;
    source = write_source(graph, pass, sums, types, shared);
  });
  const Communicator alike(comm, architecture);
  std::string cubin;
  together(comm, [&] {
    if (alike.rank() == 0) cubin = compile(source.text, architecture);
  });
  broadcast(alike.get(), cubin);
  std::unique_ptr<Kernel> kernel;
  together(comm, [&] {
    kernel = std::make_unique<CudaKernel>(graph.grid(), pass, std::move(source), cubin);
  });
  return kernel;
}

}  // namespace onepass::detail
