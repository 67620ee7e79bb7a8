#include "tests/support/scene.hpp"

#include <algorithm>
#include <cstring>

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::test {
namespace {

template <class Use>
void each_cell(const Box& box, const Use& use) {
  for (std::int64_t k = 0; k < box.cells[2]; ++k) {
    for (std::int64_t j = 0; j < box.cells[1]; ++j) {
      for (std::int64_t i = 0; i < box.cells[0]; ++i) {
        use(Index3{box.first[0] + i, box.first[1] + j, box.first[2] + k});
      }
    }
  }
}

template <class T>
View fill_block(Backend backend, const Box& box, const Function& function, const Storage& storage,
                std::pair<std::shared_ptr<void>, std::size_t>& memory) {
  const Index3 ghosts{storage.ghosts, storage.ghosts, storage.ghosts};
  Box padded = box;
  for (int axis = 0; axis < 3; ++axis) {
    padded.first[axis] -= ghosts[axis];
    padded.cells[axis] += 2 * ghosts[axis];
  }
  auto host = std::make_shared<std::vector<T>>(padded.size() * storage.interleaved,
                                               std::numeric_limits<T>::quiet_NaN());
  View view = dense_view(Memory::host, host->data(), box, ghosts, storage.order);
  const std::int64_t start =
      (static_cast<const T*>(view.data) - host->data()) * storage.interleaved;
  for (std::int64_t& stride : view.strides) stride *= storage.interleaved;
  each_cell(storage.fill_ghosts ? padded : box, [&](const Index3& cell) {
    std::int64_t element = start;
    for (int axis = 0; axis < 3; ++axis)
      element += (cell[axis] - box.first[axis]) * view.strides[axis];
    (*host)[element] = static_cast<T>(function(cell));
  });
  memory = {std::shared_ptr<void>(host, host->data()), host->size() * sizeof(T)};
  if (backend == Backend::cuda) {
#ifdef ONEPASS_HAS_CUDA
    memory.first = detail::device_array<T>(host->size());
    detail::check_cuda(
        cudaMemcpy(memory.first.get(), host->data(), memory.second, cudaMemcpyDefault));
#endif
    view.memory = Memory::device;
  }
  view.data = static_cast<const T*>(memory.first.get()) + start;
  return view;
}

class RecordingSink final : public Sink {
 public:
  RecordingSink(Recording& recording, std::string name)
      : recording_(recording), name_(std::move(name)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  void open(const Layout& layout) override { recording_.layout = layout; }
  void append(const Row& row) override {
    if (recording_.rows.size() == recording_.capacity) throw Error("the disk is full");
    recording_.steps.push_back(row.step);
    recording_.times.push_back(row.time);
    recording_.rows.emplace_back(row.values.begin(), row.values.end());
    recording_.starts.emplace_back(row.starts.begin(), row.starts.end());
  }
  void close() override { recording_.closed = true; }

 private:
  Recording& recording_;
  std::string name_;
};

}  // namespace

int rank() {
  int value = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &value);
  return value;
}

int ranks() {
  int value = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &value);
  return value;
}

bool has_gpu() {
#ifdef ONEPASS_HAS_CUDA
  return detail::gpu_count() > 0;
#else
  return false;
#endif
}

std::vector<Box> blocks_of(const Grid& grid, const Index3& cuts, MPI_Comm comm) {
  const int size = comm == MPI_COMM_SELF ? 1 : ranks();
  const int own = comm == MPI_COMM_SELF ? 0 : rank();
  std::vector<Box> boxes;
  int number = 0;
  each_cell({{}, cuts}, [&](const Index3& place) {
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      const auto edge = [&](std::int64_t at) { return grid.cells[axis] * at / cuts[axis]; };
      box.first[axis] = grid.origin[axis] + edge(place[axis]);
      box.cells[axis] = edge(place[axis] + 1) - edge(place[axis]);
    }
    // Later blocks go first, so that no tie is settled by the order of visiting.
    if (number++ % size == size - 1 - own) boxes.insert(boxes.begin(), box);
  });
  return boxes;
}

Values tabulate(const Grid& grid, const Function& function) {
  Values values;
  each_cell({grid.origin, grid.cells},
            [&](const Index3& cell) { values.push_back(function(cell)); });
  return values;
}

Function noise(std::uint64_t seed) {
  return [seed](const Index3& cell) {
    std::uint64_t x = seed;
    for (const std::int64_t index : {cell[0], cell[1], cell[2], std::int64_t{0}}) {
      x = (x + index + 0x9e3779b97f4a7c15ULL) * 0xbf58476d1ce4e5b9ULL;
      x ^= x >> 29U;
    }
    return static_cast<double>(x >> 11U) * 0x1p-52 - 1;
  };
}

std::vector<std::uint64_t> bits(std::span<const double> values) {
  std::vector<std::uint64_t> words(values.size());
  std::ranges::transform(values, words.begin(),
                         [](double v) { return std::bit_cast<std::uint64_t>(v); });
  return words;
}

Scene::Scene(const Options& options, const Grid& grid, const Index3& cuts, MPI_Comm comm)
    : boxes(blocks_of(grid, cuts, comm)), backend_(options.backend), service(comm, grid, options) {
  service.set_blocks(boxes);
}

std::vector<View> Scene::store(const Function& function, const Storage& storage) {
  const auto fill = storage.type == Type::float64   ? fill_block<double>
                    : storage.type == Type::float32 ? fill_block<float>
                                                    : fill_block<std::int32_t>;
  std::vector<View> views;
  views.reserve(boxes.size());
  for (const Box& box : boxes)
    views.push_back(fill(backend_, box, function, storage, memory_.emplace_back()));
  return views;
}

void Scene::add(const std::string& name, const Function& function, const Storage& storage) {
  service.add_field(name, store(function, storage));
}

void Scene::overwrite() {
  for (const auto& [memory, size] : memory_) {
    if (size == 0) continue;
    if (backend_ != Backend::cuda) std::memset(memory.get(), 0, size);
#ifdef ONEPASS_HAS_CUDA
    if (backend_ == Backend::cuda) detail::check_cuda(cudaMemsetAsync(memory.get(), 0, size));
#endif
  }
}

std::vector<Values> Scene::evaluate(const std::vector<std::string>& expressions) {
  const auto name = [](std::size_t i) { return "d" + std::to_string(i); };
  for (std::size_t i = 0; i < expressions.size(); ++i)
    service.add_diagnostic(name(i), expressions[i]);
  // Twice, since a kernel must leave its working memory as it found it.
  service.sample({.step = 0});
  service.sample({.step = 1});
  std::vector<Values> results;
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    const std::span<const double> values = service.latest_values(name(i));
    results.emplace_back(values.begin(), values.end());
  }
  return results;
}

Values Scene::numbers(const std::vector<std::string>& expressions) {
  Values firsts;
  for (const Values& values : evaluate(expressions)) firsts.push_back(values[0]);
  return firsts;
}

std::unique_ptr<Sink> record_into(Recording& recording, const std::string& name) {
  return std::make_unique<RecordingSink>(recording, name);
}

INSTANTIATE_TEST_SUITE_P(Cpu, OnBackend, testing::Values(Backend::cpu));
INSTANTIATE_TEST_SUITE_P(Gpu, OnBackend, testing::Values(Backend::cuda));

}  // namespace onepass::test
