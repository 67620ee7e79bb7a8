#include "diagnostics/history.hpp"

#include <algorithm>

namespace onepass::detail {
namespace {

constexpr int kinds = 3;

}  // namespace

Translation time_function(Call& call, OverRows kind) {
  call.expect(
      1, kind == OverRows::rate ? std::vector<std::string>{} : std::vector<std::string>{"from"});
  if (call.graph()[call.at(0)].per_cell) {
    call.fail("it takes a number or a profile, not a value that varies from cell to cell");
  }
  return {call.graph().stateful(call.at(0), call.owner() * kinds + static_cast<int>(kind),
                                call.constant("from", -infinity()))};
}

OverRows kind_of(const Node& node) { return static_cast<OverRows>(node.index % kinds); }

int owner_of(const Node& node) { return node.index / kinds; }

void History::advance(const Node& node, const Clock& now, std::span<const double> operand,
                      std::span<double> result, bool keep) {
  const OverRows kind = kind_of(node);
  if (!started && !now.reached(node.value)) {
    std::ranges::fill(result, not_a_number());
    return;
  }
  for (std::size_t i = 0; i < result.size(); ++i) {
    const double elapsed = now.time - time;
    const double integral = started ? integrals[i] + 0.5 * (values[i] + operand[i]) * elapsed : 0;
    if (kind == OverRows::rate) {
      result[i] = started ? (operand[i] - values[i]) / elapsed : not_a_number();
    } else if (kind == OverRows::mean) {
      result[i] = started ? integral / (now.time - first_time) : operand[i];
    } else {
      result[i] = integral;
    }
    if (keep) {
      values[i] = operand[i];
      integrals[i] = integral;
    }
  }
  if (!keep) return;
  if (!started) first_time = now.time;
  started = true;
  time = now.time;
}

}  // namespace onepass::detail
