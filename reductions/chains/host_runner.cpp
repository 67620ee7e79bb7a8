// Runs a chain on the CPU: OpenMP threads share out the runs of each pass.

#include <omp.h>

#include <algorithm>
#include <map>

#include "reductions/chains/host_sort.hpp"
#include "reductions/chains/runner.hpp"
#include "reductions/cpu/interpreter.hpp"
#include "reductions/cpu/loops.hpp"
#include "reductions/kernel/stored.hpp"
#include "reductions/record.hpp"

namespace onepass::detail {
namespace {

/// Below this many elements, waking the threads costs more than they save.
constexpr std::int64_t worth_threads = 16384;

/// What an accumulator has gathered. It uses the member for its kind.
struct alignas(64) Total {
  SumItem sum;
  LeastCell least;
  Word count = 0;

  void merge(const Total& other) {
    merge_sum_words(sum.words, other.sum.words);
    least.merge(other.least);
    count += other.count;
  }

  void gather(Gather kind, const Run& run, const double* values, const double* mask) {
    if (kind == Gather::sum) {
      BinnedSum more = sequel_of(sum.words);
      loops::add_terms(more, run.length, values, nullptr);
      merge_sum(sum.words, more);
    } else if (kind == Gather::count) {
      count += loops::count(run.length, values);
    } else if (kind == Gather::least) {
      least.merge({key_of(loops::least(run.length, values, false))});
    } else if (key_of(loops::least(run.length, values, false)) > least.key) {
      for (int i = 0; i < run.length; ++i) {
        if (mask == nullptr || holds(mask[i])) least.merge({key_of(values[i]), run.first[0] + i});
      }
    }
  }

  [[nodiscard]] double result(Gather kind) const {
    if (kind == Gather::sum) return sum_value(sum.words);
    return kind == Gather::count ? static_cast<double>(count) : value_of(least.key);
  }
};

struct Worker {
  Interpreter interpreter;
  std::vector<Total> totals;
  /// A run's results wait here, because a later one may read the array that an earlier one writes.
  std::vector<std::array<double, run_length>> results;
};

class HostRunner final : public Runner {
 public:
  explicit HostRunner(const ChainPlan& plan)
      : plan_(plan), graph_(plan.graph), arrays_(plan.arrays), numbers_(graph_.size()) {
    for (const int array : spare_arrays(plan)) {
      arrays_[array].data = spare_.emplace_back(new char[arrays_[array].bytes()]).get();
    }
    blocks_.boxes.emplace_back();
    for (const ChainArray& array : arrays_) {
      blocks_.fields.push_back(
          {View{.data = array.data, .type = array.type, .strides = {1, 0, 0}}});
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      slots_[id] = id;
      numbers_[id] = graph_[id].value;
    }
  }

  void run(std::span<double> numbers, void* /*stream*/) override {
    for (const Step& step : plan_.steps) {
      if (const Sort* sort = std::get_if<Sort>(&step)) {
        host_sort({arrays_[sort->in[0]], arrays_[sort->in[1]]},
                  {arrays_[sort->out[0]], arrays_[sort->out[1]]});
      } else {
        const auto& sweep = std::get<Sweep>(step);
        evaluate(sweep, pass(sweep));
      }
    }
    std::copy_n(numbers_.begin(), numbers.size(), numbers.begin());
  }

 private:
  std::vector<Total> pass(const Sweep& sweep) {
    const Tape tape(graph_, sweep.program, slots_);
    const int shares = sweep.length < worth_threads ? 1 : omp_get_max_threads();
    std::vector<Worker> workers(shares);
    for (Worker& worker : workers) {
      worker.interpreter.reserve(tape);
      worker.interpreter.start(tape, blocks_, numbers_);
      worker.totals.resize(sweep.accumulators.size());
      worker.results.resize(sweep.writes.size());
    }
    const std::int64_t runs = (sweep.length + run_length - 1) / run_length;
#pragma omp parallel for num_threads(shares) schedule(static, 1)
    for (int share = 0; share < shares; ++share) {
      for (std::int64_t i = runs * share / shares; i < runs * (share + 1) / shares; ++i) {
        const std::int64_t first = i * run_length;
        const auto length =
            static_cast<int>(std::min<std::int64_t>(run_length, sweep.length - first));
        Run run{.first = {first, 0, 0}, .length = length};
        if (i + 2 < runs) run.next = {first + run_length, 0, 0};
        visit(workers[share], sweep, tape, run);
      }
    }
    std::vector<Total> totals(sweep.accumulators.size());
    for (const Worker& worker : workers) {
      for (std::size_t i = 0; i < totals.size(); ++i) totals[i].merge(worker.totals[i]);
    }
    return totals;
  }

  void visit(Worker& worker, const Sweep& sweep, const Tape& tape, const Run& run) const {
    Interpreter& interpreter = worker.interpreter;
    const std::vector<int>& roots = sweep.program.roots;
    const std::size_t accumulators = sweep.accumulators.size();
    interpreter.move_to(run);
    for (const Turn& turn : tape.turns()) {
      const std::size_t i = turn.pair;
      interpreter.advance(turn.ready);
      const double* values = interpreter.values(roots[2 * i]);
      if (i < accumulators) {
        worker.totals[i].gather(graph_.accumulator(sweep.accumulators[i]).gather, run, values,
                                interpreter.values(roots[2 * i + 1]));
      } else {
        std::copy_n(values, run.length, worker.results[i - accumulators].begin());
      }
    }
    for (std::size_t i = 0; i < sweep.writes.size(); ++i) {
      with_elements(arrays_[sweep.writes[i].array], [&](auto* out) {
        for (int k = 0; k < run.length; ++k) put(out[run.first[0] + k], worker.results[i][k]);
      });
    }
  }

  void evaluate(const Sweep& sweep, const std::vector<Total>& totals) {
    for (const NodeId id : sweep.numbers) {
      const Node& node = graph_[id];
      const auto operand = [&](int i) {
        return node.operands[i] == no_node ? 0 : numbers_[node.operands[i]];
      };
      if (!is_gathered(node)) {
        numbers_[id] = apply(node.op, operand(0), operand(1), operand(2));
        continue;
      }
      const Total& total =
          totals[std::ranges::find(sweep.accumulators, node.index) - sweep.accumulators.begin()];
      if (node.form == Form::average) {
        numbers_[id] = sum_value(total.sum.words, static_cast<Bits>(operand(0)));
      } else if (node.form == Form::location) {
        numbers_[id] = total.least.key == 0 ? -1 : static_cast<double>(total.least.cell);
      } else {
        numbers_[id] = total.result(graph_.accumulator(node.index).gather);
      }
    }
  }

  const ChainPlan& plan_;
  const Graph& graph_;
  std::vector<ChainArray> arrays_;
  std::vector<std::unique_ptr<char[]>> spare_;
  Blocks blocks_;
  std::map<NodeId, Word> slots_;
  std::vector<double> numbers_;
};

}  // namespace

std::unique_ptr<Runner> make_host_runner(const ChainPlan& plan) {
  return std::make_unique<HostRunner>(plan);
}

}  // namespace onepass::detail
