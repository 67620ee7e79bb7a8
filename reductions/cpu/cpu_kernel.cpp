// The CPU back end: OpenMP threads share out runs of cells, and each fills a record of its own.

#include <omp.h>

#include <algorithm>

#include "reductions/cpu/interpreter.hpp"
#include "reductions/cpu/loops.hpp"
#include "reductions/kernel.hpp"

namespace onepass::detail {
namespace {

/// Below this many cells, waking the threads costs more than they save.
constexpr std::int64_t cells_worth_threads = 16384;

class CpuKernel final : public Kernel {
 public:
  CpuKernel(const Graph& graph, const Pass& pass, Sums sums)
      : graph_(graph), pass_(pass), sums_(sums), workers_(omp_get_max_threads()) {
    for (const Group& group : pass.groups) tapes_.emplace_back(graph, group.program, pass.uniforms);
    for (Worker& worker : workers_) {
      for (const Tape& tape : tapes_) worker.interpreter.reserve(tape);
      // The spare words keep two threads' records off one cache line.
      worker.record.resize(pass.items.words() + 16);
    }
    for (auto& record : records_) record.resize(pass.items.words());
  }

  void launch(const Blocks& blocks, std::span<const double> uniforms, int slot,
              void* /*stream*/) override {
    std::int64_t cells = 0;
    for (const Box& box : blocks.boxes) cells += box.size();
    const int shares = cells < cells_worth_threads ? 1 : static_cast<int>(workers_.size());
    const auto work = [&](int share) {
      Worker& worker = workers_[share];
      reset(worker.record, pass_.items);
      for (std::size_t group = 0; group < tapes_.size(); ++group) {
        worker.interpreter.start(tapes_[group], blocks, uniforms);
        for (std::size_t block = 0; block < blocks.boxes.size(); ++block) {
          visit(worker, group, blocks, block, static_cast<int>((share + block) % shares), shares);
        }
      }
    };
    if (shares == 1) {
      work(0);
    } else {
#pragma omp parallel for num_threads(shares) schedule(static, 1)
      for (int share = 0; share < shares; ++share) work(share);
    }
    reset(records_[slot], pass_.items);
    for (int share = 0; share < shares; ++share) {
      merge_records(records_[slot].data(), workers_[share].record.data());
    }
  }

  bool collect(int slot, bool /*wait*/, std::span<Word> record) override {
    merge_records(record.data(), records_[slot].data());
    return true;
  }

 private:
  struct alignas(64) Worker {
    Interpreter interpreter;
    std::vector<Word> record;
  };

  /// Runs a group over one share of a block.
  void visit(Worker& worker, std::size_t group_index, const Blocks& blocks, std::size_t block,
             int share, int shares) const {
    const Group& group = pass_.groups[group_index];
    const Box box = visited_part(blocks.boxes[block], group.only_cell);
    if (box.size() == 0) return;
    const auto [along, middle, outer] = axes_by_stride(blocks, block, group.program.fields);
    const std::int64_t per_row = (box.cells[along] + run_length - 1) / run_length;
    const std::int64_t runs = per_row * box.cells[middle] * box.cells[outer];
    for (std::int64_t i = runs * share / shares; i < runs * (share + 1) / shares; ++i) {
      const std::int64_t start = i % per_row * run_length;
      Run run{block, box.first, along,
              static_cast<int>(std::min<std::int64_t>(run_length, box.cells[along] - start))};
      run.first[along] += start;
      run.first[middle] += i / per_row % box.cells[middle];
      run.first[outer] += i / per_row / box.cells[middle];
      worker.interpreter.move_to(run);
      for (std::size_t fold = 0; fold < group.folds.size(); ++fold) {
        worker.interpreter.advance(tapes_[group_index].ready_after(fold));
        gather(worker.record.data(), group.folds[fold], run,
               worker.interpreter.values(group.program.roots[2 * fold]),
               worker.interpreter.values(group.program.roots[2 * fold + 1]));
      }
    }
  }

  void gather(Word* record, const Fold& fold, const Run& run, const double* values,
              const double* mask) const {
    const Accumulator& accumulator = fold.accumulator;
    const Section section = section_of(accumulator.gather);
    const Word plane = accumulator.axis == no_axis ? 0 : run.first[accumulator.axis];
    Word* item = record + pass_.items.word_of(section, fold.item + plane);
    if (accumulator.gather == Gather::histogram) {
      const Histogram& histogram = graph_.histogram(accumulator.histogram);
      const Binning binning = histogram.binning;
      for (int i = 0; i < run.length; ++i) {
        if (mask == nullptr || holds(mask[i])) {
          ++item[binning.bin_of(values[i], histogram.edges.data())];
        }
      }
    } else if (accumulator.gather == Gather::least_cell) {
      find_least_cell(item, run, values, mask);
    } else if (accumulator.axis == run.axis) {
      for (Word i = 0; i < run.length; ++i) {
        add(section, item + i * words_per_item(section), 1, values + i);
      }
    } else {
      add(section, item, run.length, values);
    }
  }

  void add(Section section, Word* item, int n, const double* values) const {
    if (section == least_section) {
      merge_least(item, key_of(loops::least(n, values)));
    } else if (section == count_section) {
      *item += loops::count(n, values);
    } else if (sums_ == Sums::reproducible) {
      merge_sum(item, loops::binned_sum(n, values, static_cast<int>(item[0])));
    } else {
      const double total = loops::plain_sum(n, values);
      merge_sum(item, loops::binned_sum(1, &total, static_cast<int>(item[0])));
    }
  }

  void find_least_cell(Word* item, const Run& run, const double* values, const double* mask) const {
    if (key_of(loops::least(run.length, values)) < static_cast<Bits>(item[0])) return;
    const Index3& cells = graph_.grid().cells;
    const Index3 strides{1, cells[0], cells[0] * cells[1]};
    const Word first = run.first[0] + run.first[1] * strides[1] + run.first[2] * strides[2];
    LeastCell least;
    for (int i = 0; i < run.length; ++i) {
      if (mask == nullptr || holds(mask[i])) {
        least.merge({key_of(values[i]), first + i * strides[run.axis]});
      }
    }
    merge_least_cell(item, least);
  }

  const Graph& graph_;
  const Pass& pass_;
  Sums sums_;
  std::vector<Tape> tapes_;
  std::vector<Worker> workers_;
  std::array<std::vector<Word>, queue_depth> records_;
};

}  // namespace

std::unique_ptr<Kernel> make_cpu_kernel(const Graph& graph, const Pass& pass, Sums sums) {
  return std::make_unique<CpuKernel>(graph, pass, sums);
}

}  // namespace onepass::detail
