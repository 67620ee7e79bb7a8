// The CPU back end: OpenMP threads share out runs of cells, and their records are merged.

#include "reductions/backends/cpu/executor.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "reductions/backends/cpu/worker.hpp"
#include "reductions/base/float_mode.hpp"

namespace onepass::detail {
namespace {

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Graph& graph, const PassPlan& plan)
      : Executor(graph, plan), plan_(plan), queues_(cpu_threads()) {
    for (const Pass& pass : plan.passes) {
      std::vector<Bytecode>& bytecodes = bytecodes_.emplace_back();
      for (const Group& group : pass.groups) bytecodes.emplace_back(graph, plan.table, pass, group);
    }
    for (const Pass& pass : plan.passes) cuts_.reserve(pass.groups.size());
    workers_.reserve(queues_.size());
    while (workers_.size() < queues_.size()) workers_.emplace_back(graph, plan, bytecodes_);
    records_.resize(tuning::queue_depth * slot_words_);
  }

  void begin(int slot, void* /*stream*/) override { slot_ = slot; }

  void launch(std::size_t number, const Blocks& blocks, std::span<const double> inputs) override {
    const Pass& pass = plan_.passes[number];
    values.prepare(number, inputs);
    const int shares = share_out(pass, blocks);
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
    std::copy_n(workers_[0].record(), pass.words, record(slot_));
    for (int share = 1; share < shares; ++share) {
      merge_records(pass.items, record(slot_), workers_[share].record());
    }
  }

  bool collect(std::size_t /*pass*/, int slot, bool /*wait*/, std::span<Word> into) override {
    std::copy_n(record(slot), into.size(), into.begin());
    return true;
  }

 private:
  /// Counts the pieces that threads have taken from one thread's share of the work. Pieces are
  /// numbered by group, then by block, then within the block.
  struct alignas(page_bytes) Queue {
    std::atomic<std::int64_t> taken;
  };

  /// Decides into how many pieces each group cuts a thread's share of a block. Returns the number
  /// of threads to use.
  int share_out(const Pass& pass, const Blocks& blocks) {
    const std::int64_t parts =
        std::max<std::int64_t>(std::ssize(blocks.boxes), 1) * std::ssize(workers_);
    std::int64_t cells = 0;
    bool threads = false;
    cuts_.clear();
    for (const Group& group : pass.groups) {
      if (cuts_.empty() || group.region != (&group - 1)->region) {
        cells = 0;
        for (const Box& box : blocks.boxes) cells += group.region.part_of(box).size();
      }
      threads |= cells >= tuning::cells_worth_threads;
      cuts_.push_back(std::max<std::int64_t>(cells / parts / tuning::cells_in_piece, 1));
    }
    return threads ? static_cast<int>(workers_.size()) : 1;
  }

  /// A sample's passes share one record, since each is collected before the next pass runs.
  Word* record(int slot) { return records_.data() + slot * slot_words_; }

  void take_pieces(Worker& worker, std::size_t pass, const Blocks& blocks, int share, int shares) {
    const std::vector<Group>& groups = plan_.passes[pass].groups;
    const std::int64_t boxes = std::ssize(blocks.boxes);
    std::int64_t next = queues_[share].taken++;
    std::int64_t end = 0;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const std::int64_t cuts = cuts_[i];
      const std::int64_t first = std::exchange(end, end + boxes * cuts);
      if (next < end) worker.start_group(groups[i], bytecodes_[pass][i]);
      for (; next < end; next = queues_[share].taken++) {
        const std::int64_t block = (next - first) / cuts;
        worker.visit(block, (share + block) % shares * cuts + (next - first) % cuts, shares * cuts);
      }
    }
  }

  const PassPlan& plan_;
  std::vector<std::vector<Bytecode>> bytecodes_;
  std::vector<Queue> queues_;
  std::vector<std::int64_t> cuts_;
  std::vector<Worker> workers_;
  Word slot_words_ = std::ranges::max_element(plan_.passes, {}, &Pass::words)->words;
  std::vector<Word> records_;
  int slot_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_cpu_executor(const Graph& graph, const PassPlan& plan) {
  return std::make_unique<CpuExecutor>(graph, plan);
}

}  // namespace onepass::detail
