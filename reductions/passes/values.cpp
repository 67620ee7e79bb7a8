#include "reductions/passes/values.hpp"

#include <algorithm>

#include "reductions/base/parallel.hpp"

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
  int slot = 0;
  while (slot < reshape.inner.size() && values[slot] <= second) second -= values[slot++];
  return holds(formula.operand(2, i, table)) ? second : slot;
}

}  // namespace

Values::Values(const Graph& graph, const PassPlan& plan)
    : graph_(graph), plan_(plan), records_(plan.record_words), table_(plan.table.size) {}

std::span<Word> Values::record(std::size_t pass) {
  return std::span(records_).subspan(plan_.passes[pass].first_word, plan_.passes[pass].words);
}

std::span<const double> Values::operator[](NodeId id) const {
  return {results_ + plan_.table.starts.at(id), static_cast<std::size_t>(plan_.table.widths[id])};
}

void Values::prepare(std::size_t pass, std::span<const double> inputs) {
  const std::vector<std::size_t>& before = plan_.table.before;
  evaluate(0, before[pass + 1], table_.data(), inputs, {});
}

void Values::finish(std::span<const double> inputs, const AdvanceTime& advance_time) {
  const Table& table = plan_.table;
  const bool adopted = results_ != table_.data();
  if (adopted) evaluate(0, table.before[1], results_, inputs, advance_time);
  evaluate(adopted ? table.before.back() : 0, table.nodes.size(), results_, inputs, advance_time);
}

void Values::evaluate(std::size_t first, std::size_t end, double* table,
                      std::span<const double> inputs, const AdvanceTime& advance_time) const {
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
    if (formula.form == Form::arithmetic || formula.form == Form::result) {
      const bool rounds = formula.form == Form::result && words_of(formula.kind) == sum_words;
      fill(rounds ? tuning::steps_in_a_rounding : 1,
           [&](int i) { return formula.entry(i, table, read_records_); });
    } else if (formula.form == Form::constant) {
      *out = graph_[id].constant;
    } else if (formula.form == Form::input) {
      *out = canonical(inputs[graph_[id].input]);
    } else if (formula.form == Form::time_function) {
      const NodeId condition = graph_[id].operands[1];
      advance_time(id, (*this)[graph_[id].operands[0]],
                   condition == no_node ? std::span<const double>{} : (*this)[condition],
                   {out, out + formula.width});
    } else if (formula.form == Form::widths) {
      const std::vector<double>& edges = graph_.bins(graph_[graph_[id].binned_key].bins).edges;
      for (int i = 0; i < formula.width; ++i) {
        out[i] = i + 1 < std::ssize(edges) ? edges[i + 1] - edges[i] : not_a_number();
      }
    } else {
      const Reshape& reshape = plan_.table.reshapes[formula.reshape_index];
      fill(std::max(reshape.inner.size(), 1),
           [&](int i) { return reshaped(formula, reshape, i, table); });
    }
  }
}

}  // namespace onepass::detail
