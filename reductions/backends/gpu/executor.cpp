// The CUDA back end: keeps a plan's kernels and tables on the device, and launches its passes.

#include "reductions/backends/gpu/executor.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <utility>

#include "reductions/backends/gpu/launcher.hpp"
#include "reductions/base/set_views.hpp"

namespace onepass::detail {
namespace {

/// Marks a word of the record that the kernel has yet to write. A result that happens to equal it
/// is only noticed later, by the event.
constexpr Word pending = 0x7ff4'0e9a'55c3'a1b7;

/// Copies on a stream of its own, so that it does not wait for the host's later kernels.
class HeldOnGpu final : public HeldResults {
 public:
  HeldOnGpu(Word size, int slots)
      : size_(size), slots_(slots), all_(device_array<double>(size * slots)) {}

  [[nodiscard]] double* of(int slot) const { return all_.get() + slot % slots_ * size_; }

  bool request(Word first, Word length, Word pitch, std::span<double> into) override {
    cudaPointerAttributes attributes{};
    check_cuda(cudaPointerGetAttributes(&attributes, into.data()));
    if (attributes.type != cudaMemoryTypeHost) return false;
    if (length == pitch) length = pitch = std::ssize(into);
    constexpr Word size = sizeof(double);
    check_cuda(cudaMemcpy2DAsync(into.data(), length * size, of(finished) + first, pitch * size,
                                 length * size, into.size() / length, cudaMemcpyDeviceToHost,
                                 stream_.get()));
    return requested_ = true;
  }

  void wait() override {
    if (std::exchange(requested_, false)) check_cuda(cudaStreamSynchronize(stream_.get()));
  }

  int finished = 0;  ///< The slot of the sample that finished last.

 private:
  Word size_;
  int slots_;
  DeviceArray<double> all_;
  Stream stream_ = make_stream();
  bool requested_ = false;
};

class CudaExecutor final : public Executor {
 public:
  CudaExecutor(const Graph& graph, const PassPlan& plan, Target target)
      : Executor(graph, plan), graph_(graph), plan_(plan), target_(std::move(target)) {
    const Table& table = plan.table;
    has_inputs_ = std::any_of(table.formulas.data(), table.formulas.data() + table.before[1],
                              [](const Formula& formula) { return formula.form == Form::input; });
    const std::size_t last = plan.passes.size() - 1;
    table_.device =
        buffer(table.known_before(evaluates() ? last + 1 : last) * sizeof(double), Memory::device);
    reserve_staging(table_,
                    table.known_before(target_.device_resident ? 0 : last) * sizeof(double));
    time_steps_.device = buffer(std::span(time_steps).size_bytes(), Memory::device);
    reserve_staging(time_steps_, std::span(time_steps).size_bytes());
    const Word kept = evaluates()               ? plan.record_words
                      : target_.device_resident ? plan.passes[last].first_word
                                                : 0;
    records_ = buffer(kept * sizeof(Word), Memory::device);
    slot_words_ = !evaluates() ? plan.record_words : plan.has_results ? table.size : 0;
    for_host_ = buffer(slot_words_ * sizeof(Word) * plan.slots(), Memory::host);
    if (evaluates() && table.held_size > 0)
      held_ = std::make_unique<HeldOnGpu>(table.held_size, plan.slots());
  }

  CudaExecutor(const CudaExecutor&) = delete;
  CudaExecutor& operator=(const CudaExecutor&) = delete;
  ~CudaExecutor() override {
    if (last_event_ != nullptr) cudaEventSynchronize(last_event_);
  }

  [[nodiscard]] int architecture() const override { return gpu_architecture(); }
  std::string compile(std::size_t pass) override { return ready(pass, {}).binary(); }
  void load(std::size_t pass, const std::string& binary) override { ready(pass, binary); }
  [[nodiscard]] bool evaluates() const override {
    return target_.device_resident && plan_.table.needs_epilogue;
  }

  void begin(int slot, void* stream) override {
    if (current_gpu() != gpu_) throw InputError("the current GPU must stay that of the first run");
    // Launches share their working memory, so they must not overlap.
    if (last_event_ != nullptr && (stream != stream_ || target_.flat)) {
      check_cuda(cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), last_event_));
    }
    slot_ = slot;
    stream_ = static_cast<cudaStream_t>(stream);
  }

  void end() override {
    if (!events_[slot_]) events_[slot_] = make_event();
    last_event_ = events_[slot_].get();
    check_cuda(cudaEventRecord(last_event_, stream_));
    busy_[slot_] = true;
  }

  void launch(std::size_t number, const Blocks& blocks, std::span<const double> inputs) override {
    const Pass& pass = plan_.passes[number];
    if (pass.groups.empty()) return;
    Launcher& launcher = ready(number, {});
    // Passes over the same views share one copy of them.
    auto views = std::ranges::find(views_, blocks.view_version, &Views::version);
    if (views == views_.end()) send_views(blocks, *(views = views_.begin() + number));
    if (number == 0 ? has_inputs_ || last_event_ == nullptr : !target_.device_resident)
      send_table(number, inputs);
    if (number == 0) send(time_steps_, 0, time_steps.data(), std::span(time_steps).size_bytes());
    Arguments& arguments = launcher.arguments;
    arguments.views = reinterpret_cast<const FieldView*>(views->memory.device.get());
    arguments.table = reinterpret_cast<double*>(table_.device.get());
    const auto over_a_set = [](const Group& group) { return group.region.set != no_set; };
    if (blocks.sets != nullptr && std::ranges::any_of(pass.groups, over_a_set))
      send_sets(*blocks.sets, arguments);
    auto* kept = reinterpret_cast<Word*>(records_.get());
    if (launcher.epilogue) {
      arguments.records = evaluates() ? kept : for_host<Word>(slot_);
      launcher.epilogue->host_table = for_host<double>(slot_);
      launcher.epilogue->held = held_ ? held_->of(slot_) : nullptr;
      launcher.epilogue->time_steps = reinterpret_cast<const TimeStep*>(time_steps_.device.get());
    } else {
      Word* on_host =
          plan_.has_results || !launcher.evaluates_formulas() ? for_host<Word>(slot_) : nullptr;
      if (on_host != nullptr) std::fill_n(on_host + pass.first_word, pass.words, pending);
      arguments.host_records = on_host;
      arguments.records = launcher.evaluates_formulas() ? kept : on_host;
    }
    launcher.launch(blocks, patches, host_views_, stream_);
  }

  bool collect(std::size_t pass, int slot, bool wait, std::span<Word> into) override {
    if (evaluates() ? pass + 1 < plan_.passes.size() : into.empty()) return true;
    Word* record = for_host<Word>(slot) + (evaluates() ? 0 : plan_.passes[pass].first_word);
    const auto is_pending = [](Word& word) {
      return std::atomic_ref(word).load(std::memory_order_acquire) == pending;
    };
    // Polling the record itself sees a short one complete some microseconds before the event does.
    const bool needs_epilogue = plan_.table.needs_epilogue;
    for (unsigned look = 1; needs_epilogue || std::any_of(record, record + into.size(), is_pending);
         ++look) {
      if (wait && !needs_epilogue && look % tuning::looks_between_queries != 0) continue;
      const cudaError_t status = cudaEventQuery(events_[slot].get());
      if (status == cudaErrorNotReady && wait) continue;
      if (status == cudaErrorNotReady) return false;
      check_cuda(status);
      break;
    }
    if (held_) held_->finished = slot;
    if (evaluates()) values.adopt(for_host<double>(slot), held_.get());
    std::copy_n(record, into.size(), into.begin());
    busy_[slot] = false;
    return true;
  }

 private:
  /// Device memory that may change with any sample. Each slot of the queue uploads it from its own
  /// pinned buffer, so the host never waits for an earlier transfer.
  struct Changing {
    Allocation device;
    Allocation staging;
    std::size_t slot_bytes = 0;
  };

  struct Views {
    Changing memory;
    std::uint64_t version = 0;
  };

  [[nodiscard]] Allocation buffer(std::size_t bytes, Memory memory) const {
    return bytes == 0 ? nullptr : gpu_allocation(bytes, memory, target_.flat);
  }

  /// The pinned memory for a slot's records or, if the GPU evaluates() the results, for its table.
  template <class T>
  T* for_host(int slot) {
    return reinterpret_cast<T*>(for_host_.get()) + slot % plan_.slots() * slot_words_;
  }

  void reserve_staging(Changing& changing, std::size_t bytes) const {
    changing.slot_bytes = bytes;
    if (!target_.flat) changing.staging = buffer(bytes * tuning::queue_depth, Memory::host);
  }

  void send(const Changing& to, std::size_t offset, const void* from, std::size_t bytes) {
    if (bytes == 0) return;
    if (to.staging) {
      if (std::exchange(busy_[slot_], false))
        check_cuda(cudaEventSynchronize(events_[slot_].get()));
      from = std::memcpy(to.staging.get() + slot_ * to.slot_bytes + offset, from, bytes);
    }
    check_cuda(
        cudaMemcpyAsync(to.device.get() + offset, from, bytes, cudaMemcpyHostToDevice, stream_));
  }

  Launcher& ready(std::size_t pass, const std::string& binary) {
    if (!launchers_[pass]) launchers_[pass].emplace(graph_, plan_, pass, target_, binary);
    return *launchers_[pass];
  }

  void send_views(const Blocks& blocks, Views& views) {
    host_views_.clear();
    for (std::size_t block = 0; block < blocks.boxes.size(); ++block) {
      for (const std::vector<View>& field : blocks.fields) {
        const View& view = field[block];
        const Word size = size_of(view.type);
        host_views_.push_back(
            {static_cast<const char*>(view.data),
             {view.strides[0] * size, view.strides[1] * size, view.strides[2] * size}});
      }
    }
    const std::size_t bytes = target_.flat ? 0 : std::span(host_views_).size_bytes();
    if (bytes > views.memory.slot_bytes) {
      views.memory.device = buffer(bytes, Memory::device);
      reserve_staging(views.memory, bytes);
    }
    send(views.memory, 0, host_views_.data(), bytes);
    views.version = blocks.view_version;
  }

  /// Appends an array to `packed_`, and returns where it starts.
  Word pack(const auto& array) {
    const std::size_t start = (packed_.size() + 15) / 16 * 16;
    const auto* bytes = reinterpret_cast<const char*>(array.data());
    packed_.resize(start);
    packed_.insert(packed_.end(), bytes, bytes + std::span(array).size_bytes());
    return static_cast<Word>(start);
  }

  /// The memory doubles when it must grow, since that waits for the GPU.
  void send_packed(Views& to, std::uint64_t version) {
    if (packed_.size() > to.memory.slot_bytes) {
      to.memory.device = buffer(2 * packed_.size(), Memory::device);
      reserve_staging(to.memory, 2 * packed_.size());
    }
    send(to.memory, 0, packed_.data(), packed_.size());
    to.version = version;
  }

  /// The places come last. They are most of the bytes, and often stay while the counts change.
  void send_tiles(const SetViews& all) {
    packed_.resize(all.sets.size() * sizeof(SetTable));
    set_tables_.resize(all.sets.size());
    for (std::size_t set = 0; set < all.sets.size(); ++set) {
      const TiledRows& rows = all.sets[set];
      set_tables_[set] = {pack(rows.tiles), set_tables_[set].places, rows.units,
                          static_cast<int>(rows.tiles.size()), rows.columns};
    }
    for (std::size_t set = 0; set < all.sets.size() && places_sent_ != all.places_version; ++set)
      set_tables_[set].places = pack(all.sets[set].places);
    std::memcpy(packed_.data(), set_tables_.data(), std::span(set_tables_).size_bytes());
    send_packed(tiles_, all.tiles_version);
    places_sent_ = all.places_version;
  }

  void send_sets(const SetViews& all, Arguments& arguments) {
    if (tiles_.version != all.tiles_version) send_tiles(all);
    if (locator_.version != all.locator_version) {
      packed_.clear();
      pack(all.nodes);
      located_blocks_ = pack(all.blocks);
      send_packed(locator_, all.locator_version);
    }
    arguments.sets = reinterpret_cast<const SetTable*>(tiles_.memory.device.get());
    const char* tables = locator_.memory.device.get();
    arguments.locator = all.locator();
    arguments.locator.nodes = reinterpret_cast<const BoxNode*>(tables);
    arguments.locator.blocks = reinterpret_cast<const BlockCells*>(tables + located_blocks_);
  }

  void send_table(std::size_t pass, std::span<const double> inputs) {
    values.prepare(pass, inputs);
    const int first = pass == 0 ? 0 : plan_.table.known_before(pass - 1);
    send(table_, first * sizeof(double), values.table() + first,
         (plan_.table.known_before(pass) - first) * sizeof(double));
  }

  const Graph& graph_;
  const PassPlan& plan_;
  Target target_;
  int gpu_ = current_gpu();
  bool has_inputs_ = false;
  std::vector<std::optional<Launcher>> launchers_{plan_.passes.size()};

  std::vector<FieldView> host_views_;
  std::vector<Views> views_{plan_.passes.size()};
  std::vector<char> packed_;
  Views tiles_;
  std::vector<SetTable> set_tables_;
  std::uint64_t places_sent_ = 0;  ///< The version of those in `tiles_`.
  Views locator_;
  Word located_blocks_ = 0;  ///< Where they start in `locator_`.
  Changing table_;
  Changing time_steps_;
  Allocation records_;
  Allocation for_host_;
  Word slot_words_ = 0;
  std::unique_ptr<HeldOnGpu> held_;

  int slot_ = 0;
  cudaStream_t stream_ = nullptr;
  std::array<Event, tuning::queue_depth> events_;
  /// Whether a slot's staging memory may still be read.
  std::array<bool, tuning::queue_depth> busy_{};
  cudaEvent_t last_event_ = nullptr;
};

}  // namespace

std::unique_ptr<Executor> make_cuda_executor(const Graph& graph, const PassPlan& plan,
                                             Target target) {
  return std::make_unique<CudaExecutor>(graph, plan, std::move(target));
}

}  // namespace onepass::detail
