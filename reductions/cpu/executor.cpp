// The CPU back end: OpenMP threads share out runs of cells, and their records are merged.

#include "reductions/cpu/executor.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "reductions/base/float_mode.hpp"
#include "reductions/cpu/worker.hpp"

namespace onepass::detail {
namespace {

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Graph& graph, const Plan& plan)
      : Executor(graph, plan), plan_(plan), queues_(omp_get_max_threads()) {
    for (const Pass& pass : plan.passes) {
      std::vector<Tape>& tapes = tapes_.emplace_back();
      for (const Group& group : pass.groups) tapes.emplace_back(graph, plan.table, pass, group);
    }
    workers_.reserve(queues_.size());
    while (workers_.size() < queues_.size()) workers_.emplace_back(graph, plan, tapes_);
    records_.resize(tuning::queue_depth * plan.record_words);
  }

  void begin(int slot, void* /*stream*/) override { slot_ = slot; }

  void launch(std::size_t number, const Blocks& blocks, std::span<const double> inputs) override {
    const Pass& pass = plan_.passes[number];
    values.prepare(number, inputs);
    std::int64_t cells = 0;
    for (std::size_t i = 0; i < pass.groups.size() && cells < tuning::cells_worth_threads; ++i) {
      cells = std::max(cells, cells_of(pass.groups[i], blocks));
    }
    const int shares = cells < tuning::cells_worth_threads ? 1 : static_cast<int>(workers_.size());
    for (Queue& queue : queues_) queue.taken = 0;
    // A thread's own share lies in memory near it. Once that is done, it helps with the others.
    const auto work = [&](int own) {
      workers_[own].start_pass(pass, blocks, values.table());
      for (int i = 0; i < shares; ++i) {
        take_pieces(workers_[own], number, blocks, (own + i) % shares, shares);
      }
    };
    if (shares == 1) {
      work(0);
    } else {
#pragma omp parallel for num_threads(shares) schedule(static, 1)
      for (int share = 0; share < shares; ++share) {
        const DefaultFloatMode mode;
        work(share);
      }
    }
    std::copy_n(workers_[0].record(), pass.words, record(pass, slot_));
    for (int share = 1; share < shares; ++share) {
      merge_records(pass.items, record(pass, slot_), workers_[share].record());
    }
  }

  bool collect(std::size_t pass, int slot, bool /*wait*/, std::span<Word> into) override {
    std::copy_n(record(plan_.passes[pass], slot), into.size(), into.begin());
    return true;
  }

 private:
  /// The pieces of a share are numbered by group, then block, then cut.
  struct alignas(64) Queue {
    std::atomic<std::int64_t> taken;
  };

  static std::int64_t cells_of(const Group& group, const Blocks& blocks) {
    std::int64_t cells = 0;
    for (const Box& box : blocks.boxes) cells += group.region.part_of(box).size();
    return cells;
  }

  Word* record(const Pass& pass, int slot) {
    return records_.data() + slot * plan_.record_words + pass.first_word;
  }

  void take_pieces(Worker& worker, std::size_t pass, const Blocks& blocks, int share, int shares) {
    const std::vector<Group>& groups = plan_.passes[pass].groups;
    const std::int64_t boxes = std::ssize(blocks.boxes);
    std::int64_t next = queues_[share].taken++;
    std::int64_t end = 0;
    std::int64_t cuts = 1;
    for (std::size_t i = 0; i < groups.size() && boxes > 0; ++i) {
      if (i == 0 || groups[i].region != groups[i - 1].region) {
        cuts = cells_of(groups[i], blocks) / boxes / shares / tuning::cells_in_piece;
        cuts = std::max<std::int64_t>(cuts, 1);
      }
      const std::int64_t first = std::exchange(end, end + boxes * cuts);
      if (next < end) worker.start_group(groups[i], tapes_[pass][i]);
      for (; next < end; next = queues_[share].taken++) {
        const std::int64_t block = (next - first) / cuts;
        worker.visit(block, (share + block) % shares * cuts + (next - first) % cuts, shares * cuts);
      }
    }
  }

  const Plan& plan_;
  std::vector<std::vector<Tape>> tapes_;
  std::vector<Queue> queues_;
  std::vector<Worker> workers_;
  std::vector<Word> records_;
  int slot_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_cpu_executor(const Graph& graph, const Plan& plan) {
  return std::make_unique<CpuExecutor>(graph, plan);
}

}  // namespace onepass::detail
