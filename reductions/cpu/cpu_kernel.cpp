// The CPU back end: OpenMP threads share out runs of cells, and each fills a record of its own.

#include <omp.h>

#include <algorithm>
#include <atomic>

#include "reductions/cpu/gatherer.hpp"
#include "reductions/kernel.hpp"

namespace onepass::detail {
namespace {

/// Below this many cells, waking the threads costs more than they save.
constexpr std::int64_t cells_worth_threads = 16384;
/// A thread's share of a block is cut into pieces of at least this many cells.
constexpr std::int64_t cells_in_piece = 32768;

class CpuKernel final : public Kernel {
 public:
  CpuKernel(const Graph& graph, const Pass& pass, Sums sums)
      : pass_(pass), queues_(omp_get_max_threads()) {
    for (const Group& group : pass.groups) recipes_.emplace_back(graph, group, sums);
    for (const Recipe& recipe : recipes_) {
      tapes_.emplace_back(graph, recipe.program, pass.uniforms, recipe.carriers);
    }
    for (int thread = 0; thread < omp_get_max_threads(); ++thread) {
      workers_.push_back({{}, {graph, pass, sums}});
      for (const Tape& tape : tapes_) workers_.back().interpreter.reserve(tape);
    }
    for (auto& record : records_) record.resize(pass.items.words());
  }

  void launch(const Blocks& blocks, std::span<const double> uniforms, int slot,
              void* /*stream*/) override {
    std::int64_t cells = 0;
    for (const Box& box : blocks.boxes) cells += box.size();
    const int shares = cells < cells_worth_threads ? 1 : static_cast<int>(workers_.size());
    const std::int64_t cuts =
        cells / std::max<std::int64_t>(std::ssize(blocks.boxes), 1) / shares / cells_in_piece;
    const Sharing sharing{blocks, uniforms, shares, std::max<std::int64_t>(cuts, 1)};
    for (Queue& queue : queues_) queue.taken = 0;
    // A thread's own share lies in memory near it. Once that is done, it helps with the others.
    const auto work = [&](int own) {
      workers_[own].gatherer.reset();
      for (int i = 0; i < shares; ++i) take_pieces(workers_[own], sharing, (own + i) % shares);
    };
    if (shares == 1) {
      work(0);
    } else {
#pragma omp parallel for num_threads(shares) schedule(static, 1)
      for (int share = 0; share < shares; ++share) work(share);
    }
    reset(records_[slot], pass_.items);
    for (int share = 0; share < shares; ++share) {
      merge_records(records_[slot].data(), workers_[share].gatherer.record());
    }
  }

  bool collect(int slot, bool /*wait*/, std::span<Word> record) override {
    merge_records(record.data(), records_[slot].data());
    return true;
  }

 private:
  struct alignas(64) Worker {
    Interpreter interpreter;
    Gatherer gatherer;
  };

  /// The pieces of a share are numbered by group, then block, then cut.
  struct alignas(64) Queue {
    std::atomic<std::int64_t> taken;
  };

  struct Sharing {
    const Blocks& blocks;
    std::span<const double> uniforms;
    int shares;
    std::int64_t cuts;  ///< Of each share of each block.
  };

  void take_pieces(Worker& worker, const Sharing& sharing, int share) {
    std::int64_t next = queues_[share].taken++;
    std::int64_t end = 0;
    for (std::size_t group = 0; group < tapes_.size(); ++group) {
      const std::int64_t cuts = pass_.groups[group].only_cell ? 1 : sharing.cuts;
      const std::int64_t first = end;
      end += std::ssize(sharing.blocks.boxes) * cuts;
      if (next >= end) continue;
      worker.interpreter.start(tapes_[group], sharing.blocks, sharing.uniforms);
      worker.gatherer.start(pass_.groups[group], recipes_[group]);
      for (; next < end; next = queues_[share].taken++) {
        const std::int64_t block = (next - first) / cuts;
        const std::int64_t piece = (share + block) % sharing.shares * cuts + (next - first) % cuts;
        visit(worker, group, sharing.blocks, block, piece, sharing.shares * cuts);
      }
    }
  }

  /// Runs a group over one piece of a block.
  void visit(Worker& worker, std::size_t group_index, const Blocks& blocks, std::size_t block,
             std::int64_t piece, std::int64_t pieces) const {
    const Group& group = pass_.groups[group_index];
    const Box box = visited_part(blocks.boxes[block], group.only_cell);
    if (box.size() == 0) return;
    std::array<int, 3> axes = axes_by_stride(blocks, block, group.program.fields);
    // A row lies within one plane of a profile. Strided loads cost less than a sum for each cell.
    if (axes[0] == group.axis) std::swap(axes[0], axes[1]);
    const auto [along, middle, outer] = axes;
    const std::int64_t per_row = (box.cells[along] + run_length - 1) / run_length;
    const std::int64_t rows = std::max<std::int64_t>(run_length / box.cells[along], 1);
    const std::int64_t per_column = (box.cells[middle] + rows - 1) / rows;
    const std::int64_t runs = per_row * per_column * box.cells[outer];
    const std::int64_t first = runs * piece / pieces;
    const std::int64_t end = runs * (piece + 1) / pieces;
    Index3 next = box.first;
    next[along] += first % per_row * run_length;
    next[middle] += first / per_row % per_column * rows;
    next[outer] += first / per_row / per_column;
    const auto left = [&](int axis) { return box.first[axis] + box.cells[axis] - next[axis]; };
    for (std::int64_t i = first; i < end; ++i) {
      Run run{.block = block,
              .first = next,
              .axis = along,
              .length = static_cast<int>(std::min<std::int64_t>(run_length, left(along))),
              .rows = static_cast<int>(std::min(rows, left(middle))),
              .across = middle};
      next[along] += run.length;
      if (left(along) == 0) {
        next[along] = box.first[along];
        next[middle] += run.rows;
        if (left(middle) == 0) {
          next[middle] = box.first[middle];
          ++next[outer];
        }
      }
      if (i + 1 < end) run.next = next;
      worker.interpreter.move_to(run);
      for (const Turn& turn : tapes_[group_index].turns()) {
        worker.gatherer.gather(turn, run, worker.interpreter);
      }
      if (i + 1 == end || (i + 1) % Gatherer::most_runs == 0) worker.gatherer.settle();
    }
  }

  const Pass& pass_;
  std::vector<Recipe> recipes_;
  std::vector<Tape> tapes_;
  std::vector<Worker> workers_;
  std::vector<Queue> queues_;
  std::array<std::vector<Word>, queue_depth> records_;
};

}  // namespace

std::unique_ptr<Kernel> make_cpu_kernel(const Graph& graph, const Pass& pass, Sums sums) {
  return std::make_unique<CpuKernel>(graph, pass, sums);
}

}  // namespace onepass::detail
