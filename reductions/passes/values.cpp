#include "reductions/passes/values.hpp"

#include <algorithm>
#include <bit>

#include "reductions/base/parallel.hpp"
#include "reductions/passes/inverse_transform.hpp"

namespace onepass::detail {
namespace {

template <class Kind>
double collapsed(const Lattice& inner, const double* values, double argument) {
  Word item[Kind::words] = {};
  for (int j = 0; j < inner.size(); ++j) {
    Kind::add(item, {.count = 1, .values = values + inner.at(j), .length = 1});
  }
  return canonical(Kind::value(item, argument));
}

double reshaped(const Formula& formula, const Reshape& reshape, int i, const double* table) {
  const double* values = table + formula.operands[0] + reshape.outer.at(i);
  if (formula.form == Form::spread) return *values;
  double second = formula.operand(1, i, table);
  if (formula.form == Form::collapse) {
    return formula.kind == Accumulator::Sum
               ? collapsed<accumulators::Sum>(reshape.inner, values, second)
               : collapsed<accumulators::Least>(reshape.inner, values, second);
  }
  const int slots = reshape.inner.size();
  int slot = 0;
  while (slot < slots && values[slot] <= second) second -= values[slot++];
  return holds(formula.operand(2, i, table)) ? second : slot;
}

/// Evaluates a `moved` or a `running_sum`, one line of entries at a time.
void follow_lines(const Graph& graph, const Node& node, const double* operand, double* out) {
  const Keys& keys = graph[node.operands[0]].keys;
  const int along = std::countr_zero(node.reduced_keys);
  const Entries from = graph.entries(keys[along]);
  const Entries to = graph.entries(node.keys[along]);
  const Lattice sources = graph.lattice(keys, ~node.reduced_keys, false);
  const Lattice targets = graph.lattice(node.keys, ~node.reduced_keys, false);
  const std::int64_t stride = graph.lattice(keys, node.reduced_keys, false).strides[along];
  for (int line = 0; line < targets.size(); ++line) {
    // These take the user's index, which is negative in the lower ghost planes.
    const auto source = [&](std::int64_t i) {
      if (i < -from.first || i >= from.count + from.first)
        i -= floor_divide(i, from.count) * from.count;
      return operand[sources.at(line) + (from.first + i) * stride];
    };
    const auto target = [&](std::int64_t i) -> double& {
      return out[targets.at(line) + (to.first + i) * stride];
    };
    for (std::int64_t i = -to.first; i < to.all - to.first; ++i) {
      target(i) = i >= to.count + to.first   ? not_a_number()
                  : node.form == Form::moved ? source(i + node.offset)
                  : i > 0                    ? canonical(target(i - 1) + source(i))
                  : i == 0                   ? source(0)
                                             : 0;
    }
    for (std::int64_t i = -2; i >= -to.first && node.form == Form::running_sum; --i)
      target(i) = canonical(target(i + 1) - source(i + 1));
  }
}

}  // namespace

Values::Values(const Graph& graph, const PassPlan& plan)
    : graph_(graph),
      plan_(plan),
      records_(std::make_unique_for_overwrite<Word[]>(plan.record_words + plan.owned_words)),
      table_(std::make_unique_for_overwrite<double[]>(plan.table.size + 1)) {
  table_[0] = 0;  // A formula reads this in place of the operands that it lacks.
}

std::span<Word> Values::record(std::size_t pass) {
  return {records_.get() + plan_.passes[pass].first_word,
          static_cast<std::size_t>(plan_.passes[pass].words)};
}

int Values::place_on_gpu(NodeId id) const {
  const Table& table = plan_.table;
  if (unfetched_ == nullptr || width(id) < tuning::entries_of_a_held_result) return -1;
  return std::ranges::lower_bound(table.formulas, table.starts.at(id), {}, &Formula::start)->held;
}

/// Whoever reads one of the held results here usually reads them all.
std::span<const double> Values::operator[](NodeId id) const {
  if (place_on_gpu(id) >= 0) {
    for (const int number : plan_.table.held) {
      const Formula& formula = plan_.table.formulas[number];
      double* const start = results_ + formula.start;
      unfetched_->request(formula.held, formula.width, formula.width,
                          {start, start + formula.width});
    }
    wait();
    unfetched_ = nullptr;
  }
  return {results_ + plan_.table.starts.at(id), width(id)};
}

void Values::copy(NodeId id, Word first, Word length, Word pitch, std::span<double> into) const {
  const int place = place_on_gpu(id);
  if (place < 0 || !unfetched_->request(place + first, length, pitch, into))
    copy_rows(&(*this)[id][first], length, pitch, into);
}

void Values::prepare(std::size_t pass, std::span<const double> inputs, const Gather& gather) {
  const std::vector<std::size_t>& before = plan_.table.before;
  evaluate(0, before[pass], table_.get(), inputs, {});
  evaluate(before[pass], before[pass + 1], table_.get(), inputs, {}, gather);
}

void Values::finish(std::span<const double> inputs, const AdvanceTime& advance_time,
                    const Gather& gather) {
  const Table& table = plan_.table;
  const bool adopted = results_ != table_.get();
  const std::size_t last = table.before[plan_.passes.size()];
  evaluate(0, adopted ? table.before[1] : last, results_, inputs, advance_time);
  evaluate(adopted ? table.before.back() : last, table.nodes.size(), results_, inputs, advance_time,
           gather);
}

void Values::evaluate(std::size_t first, std::size_t end, double* table,
                      std::span<const double> inputs, const AdvanceTime& advance_time,
                      const Gather& gather) const {
  for (std::size_t f = first; f < end; ++f) {
    const Formula& formula = plan_.table.formulas[f];
    const NodeId id = plan_.table.nodes[f];
    double* out = table + formula.start;
    const auto fill = [&](int cost, const auto& entry) {
      if (formula.width == 1) {
        *out = entry(0);
        return;
      }
      in_parallel(formula.width, tuning::steps_worth_threads / cost, [&](Word from, Word to) {
        for (auto i = static_cast<int>(from); i < to; ++i) out[i] = entry(i);
      });
    };
    if (formula.form == Form::arithmetic) {
      // The choice of an operation or a kind is made once, outside the loop.
      const double* a = table + formula.operands[0];
      const double* b = table + formula.operands[1];
      const double* c = table + formula.operands[2];
      const std::array<Word, 3> step{formula.keyed[0], formula.keyed[1], formula.keyed[2]};
      switch (formula.op) {
#define ONEPASS_CASE(name, operands, value)                                               \
  case Op::name:                                                                          \
    fill(1, [=](Word i) {                                                                 \
      return canonical(operations::name(a[i * step[0]], b[i * step[1]], c[i * step[2]])); \
    });                                                                                   \
    break;
        ONEPASS_BASIC_OPERATIONS(ONEPASS_CASE)
#undef ONEPASS_CASE
        default:
          fill(1, [&](int i) { return formula.entry(i, table, read_records_); });
      }
    } else if (formula.form == Form::result) {
      const Word* items = read_records_ + formula.first_word;
      const double* argument = table + formula.operands[0];
      const Word step = formula.keyed[0] ? 1 : 0;
      with_kind(formula.kind, [&](auto of) {
        fill(of.words == sum_words ? tuning::steps_in_a_rounding : 1,
             [=](Word i) { return canonical(of.value(items + i * of.words, argument[i * step])); });
        return 0;
      });
    } else if (formula.form == Form::constant) {
      *out = graph_[id].constant;
    } else if (formula.form == Form::input) {
      *out = canonical(inputs[graph_[id].input]);
    } else if (formula.form == Form::time_function) {
      const auto operand = [&](int i) {
        const int count = graph_[id].operands[i] == no_node ? 0
                          : formula.keyed[i]                ? formula.width
                                                            : 1;
        return std::span<const double>(table + formula.operands[i], count);
      };
      advance_time(id, operand(0), operand(1), {out, out + formula.width});
    } else if (formula.form == Form::listed) {
      std::ranges::copy(graph_.list(id), out);
    } else if (formula.form == Form::moved || formula.form == Form::running_sum) {
      follow_lines(graph_, graph_[id], table + formula.operands[0], out);
    } else if (formula.form == Form::inverse_transform) {
      inverse_transform(graph_, id, table + formula.operands[0],
                        formula.keyed[1] ? table + formula.operands[1] : nullptr, out);
    } else {
      const Reshape& reshape = plan_.table.reshapes[formula.reshape_index];
      const Word all = graph_.width(id);
      const int skipped = formula.width == all ? 0 : static_cast<int>(plan_.sharing.own(all).first);
      fill(std::max(reshape.inner.size(), 1),
           [&](int i) { return reshaped(formula, reshape, skipped + i, table); });
    }
    if (gather && std::ranges::binary_search(plan_.table.gathered, f))
      gather({table + plan_.table.starts[id], width(id)});
  }
}

}  // namespace onepass::detail
