// Runs a chain on the GPU: one launch for each pass, with nothing between them on the host.

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include "reductions/base/cuda.hpp"
#include "reductions/chains/device_sort.hpp"
#include "reductions/chains/runner.hpp"
#include "reductions/chains/source.hpp"
#include "reductions/cuda/compile.hpp"
#include "reductions/kernel/sweep.hpp"

namespace onepass::detail {
namespace {

/// Working memory up to this size is handed from chain to chain, so that evaluate() seldom
/// allocates.
constexpr std::size_t recycled_bytes = std::size_t{1} << 20U;

/// What chains on one GPU share, until the process ends.
struct Shared {
  std::mutex mutex;
  std::map<std::string, cudaKernel_t> kernels;  ///< By source.
  std::vector<DeviceArray<char>> workspaces;

  /// Never destroyed: CUDA's runtime may be gone by then.
  static Shared& of(int gpu) {
    static std::mutex mutex;
    static auto* const all = new std::map<int, Shared>;
    const std::lock_guard lock(mutex);
    return (*all)[gpu];
  }

  cudaKernel_t kernel(const std::string& source) {
    const std::lock_guard lock(mutex);
    if (const auto known = kernels.find(source); known != kernels.end()) return known->second;
    const std::string cubin =
        compile(source, 10 * gpu_attribute(cudaDevAttrComputeCapabilityMajor) +
                            gpu_attribute(cudaDevAttrComputeCapabilityMinor));
    cudaLibrary_t library = nullptr;
    cudaKernel_t loaded = nullptr;
    check_cuda(
        cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    check_cuda(cudaLibraryGetKernel(&loaded, library, sweep_kernel_name));
    return kernels[source] = loaded;
  }

  DeviceArray<char> take_workspace(std::size_t bytes) {
    const std::lock_guard lock(mutex);
    if (bytes > recycled_bytes || workspaces.empty()) {
      return device_array<char>(std::max(bytes, recycled_bytes));
    }
    DeviceArray<char> workspace = std::move(workspaces.back());
    workspaces.pop_back();
    return workspace;
  }

  void give_back(DeviceArray<char> workspace, std::size_t bytes) {
    const std::lock_guard lock(mutex);
    if (bytes <= recycled_bytes) workspaces.push_back(std::move(workspace));
  }
};

class DeviceRunner final : public Runner {
 public:
  explicit DeviceRunner(const ChainPlan& plan) : plan_(plan) {
    for (const ChainArray& array : plan.arrays) {
      if (array.data != nullptr && array.length > 0) require_device_memory(array.data, "an array");
      pointers_.push_back(array.data);
    }
    for (const int array : spare_arrays(plan)) {
      pointers_[array] = spare_.emplace_back(device_array<char>(plan.arrays[array].bytes())).get();
    }
    for (const Step& step : plan.steps) {
      std::visit(
          [&](const auto& kind) { scratch_bytes_ = std::max(scratch_bytes_, prepare(kind)); },
          step);
    }
    workspace_ = shared_.take_workspace(scratch_start_ + scratch_bytes_);
  }

  DeviceRunner(const DeviceRunner&) = delete;
  DeviceRunner& operator=(const DeviceRunner&) = delete;
  ~DeviceRunner() override {
    if (cudaEventSynchronize(done_.get()) != cudaSuccess) return;
    shared_.give_back(std::move(workspace_), scratch_start_ + scratch_bytes_);
  }

  void run(std::span<double> numbers, void* stream_handle) override {
    auto* stream = static_cast<cudaStream_t>(stream_handle);
    if (current_gpu() != gpu_) throw InputError("a chain must stay on the GPU of its first run");
    // Runs share their working memory, so they must not overlap.
    if (has_run_) {
      check_cuda(cudaStreamWaitEvent(stream, done_.get()));
    } else {
      check_cuda(cudaMemsetAsync(workspace_.get(), 0, scratch_start_, stream));
    }
    has_run_ = true;
    for (const Step& step : plan_.steps) {
      std::visit([&](const auto& kind) { queue(kind, stream); }, step);
    }
    check_cuda(cudaEventRecord(done_.get(), stream));
    if (numbers.empty()) return;
    check_cuda(cudaMemcpyAsync(numbers.data(), workspace_.get(), numbers.size_bytes(),
                               cudaMemcpyDeviceToHost, stream));
    check_cuda(cudaStreamSynchronize(stream));
  }

 private:
  struct Launch {
    SweepSource source;
    cudaKernel_t kernel = nullptr;
    unsigned blocks = 1;
  };

  /// These return the bytes of scratch that the step needs.
  std::size_t prepare(const Sweep& sweep) {
    Launch& launch = launches_[&sweep] = {write_sweep(plan_, sweep)};
    launch.kernel = shared_.kernel(launch.source.text);
    // Each thread block leaves totals to collect, so a pass that gathers takes a single wave.
    Word most = Word{1} << 30U;
    if (!sweep.accumulators.empty()) {
      int resident = 0;
      check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, launch.kernel,
                                                               sweep_threads, 0));
      most = Word{resident} * gpu_attribute(cudaDevAttrMultiProcessorCount);
    }
    const Word tiles = (sweep.length - 1) / (launch.source.batch * sweep_threads) + 1;
    launch.blocks = std::max<Word>(std::min(tiles, most), 1);
    return sweep.accumulators.size() * launch.blocks * partial_bytes;
  }

  std::size_t prepare(const Sort& sort) {
    DeviceSort arrays = arrays_of(sort);
    std::size_t bytes = 0;
    radix_sort(arrays, nullptr, bytes, nullptr);
    return bytes;
  }

  [[nodiscard]] DeviceSort arrays_of(const Sort& sort) const {
    const ChainArray& keys = plan_.arrays[sort.out[0]];
    return {{keys.type, plan_.arrays[sort.out[1]].type},
            {pointers_[sort.in[0]], pointers_[sort.in[1]]},
            {pointers_[sort.out[0]], pointers_[sort.out[1]]},
            keys.length,
            sort.owns_all};
  }

  void queue(const Sort& sort, cudaStream_t stream) {
    DeviceSort arrays = arrays_of(sort);
    std::size_t bytes = scratch_bytes_;
    radix_sort(arrays, workspace_.get() + scratch_start_, bytes, stream);
    for (const int side : {0, 1}) {
      pointers_[sort.in[side]] = arrays.in[side];
      pointers_[sort.out[side]] = arrays.out[side];
    }
  }

  void queue(const Sweep& sweep, cudaStream_t stream) {
    const Launch& launch = launches_.at(&sweep);
    auto* numbers = reinterpret_cast<double*>(workspace_.get());
    const SweepArguments header{sweep.length, workspace_.get() + scratch_start_,
                                reinterpret_cast<unsigned*>(numbers + plan_.graph.size())};
    std::vector<Bits> words(sizeof(header) / sizeof(Bits));
    std::memcpy(words.data(), &header, sizeof(header));
    // Each list has a spare word, since none may be empty.
    for (const int array : launch.source.arrays)
      words.push_back(std::bit_cast<Bits>(pointers_[array]));
    words.push_back(0);
    for (const double constant : launch.source.constants) words.push_back(bits_of(constant));
    words.push_back(0);
    for (const NodeId id : launch.source.numbers)
      words.push_back(std::bit_cast<Bits>(numbers + id));
    words.push_back(0);
    void* parameter = words.data();
    check_cuda(
        cudaLaunchKernel(launch.kernel, launch.blocks, sweep_threads, &parameter, 0, stream));
  }

  const ChainPlan& plan_;
  int gpu_ = current_gpu();
  Shared& shared_ = Shared::of(gpu_);
  std::vector<void*> pointers_;
  std::vector<DeviceArray<char>> spare_;
  std::map<const Sweep*, Launch> launches_;
  /// The numbers, the count of finished thread blocks, and then the current step's scratch.
  DeviceArray<char> workspace_;
  std::size_t scratch_start_ = (plan_.graph.size() / 32 + 1) * 32 * sizeof(double);
  std::size_t scratch_bytes_ = 0;
  Event done_ = make_event();
  bool has_run_ = false;
};

}  // namespace

std::unique_ptr<Runner> make_device_runner(const ChainPlan& plan) {
  require_gpu("a chain over device arrays");
  return std::make_unique<DeviceRunner>(plan);
}

}  // namespace onepass::detail
