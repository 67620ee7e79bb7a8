#include "diagnostics/history.hpp"

#include <algorithm>

namespace onepass::detail {
namespace {

constexpr int kinds = 3;

}  // namespace

Translation time_function(Call& call, OverRows kind) {
  call.expect(1, kind == OverRows::rate ? std::vector<std::string>{}
                                        : std::vector<std::string>{"from", "reset"});
  if (call.graph()[call.at(0)].per_cell) {
    call.fail(
        "it takes a number or a profile or another result, not a value that varies from cell to "
        "cell");
  }
  const double reset = call.constant("reset", 0);
  if (reset != 0 && reset != 1) call.fail("reset= must be true or false");
  const int index = 2 * (call.owner() * kinds + static_cast<int>(kind)) + (reset == 1 ? 1 : 0);
  return {call.graph().stateful(call.at(0), index, call.constant("from", -infinity()))};
}

OverRows kind_of(const Node& node) { return static_cast<OverRows>(node.index / 2 % kinds); }

int owner_of(const Node& node) { return node.index / 2 / kinds; }

bool resets(const Node& node) { return node.index % 2 == 1; }

void History::advance(const Node& node, const Clock& now, std::span<const double> operand,
                      std::span<double> result, Keep keep) {
  const OverRows kind = kind_of(node);
  if (!started && !now.reached(node.value)) {
    std::ranges::fill(result, not_a_number());
    return;
  }
  // A sample's step comes again if the run then turns out to end there.
  const bool again = started && step == now.step && time == now.time;
  const bool first = !started || (again && time == first_time);
  const bool restart = keep == Keep::row && resets(node);
  const double elapsed = now.time - time;
  for (std::size_t i = 0; i < result.size(); ++i) {
    double total = totals[i];
    if (!started) {
      total = kind == OverRows::rate ? not_a_number() : 0;
    } else if (!again) {
      total = kind == OverRows::rate ? (operand[i] - values[i]) / elapsed
                                     : total + 0.5 * (values[i] + operand[i]) * elapsed;
    }
    result[i] = total;
    if (kind == OverRows::mean) result[i] = first ? operand[i] : total / (now.time - first_time);
    if (keep == Keep::nothing) continue;
    values[i] = operand[i];
    totals[i] = restart ? 0 : total;
  }
  if (keep == Keep::nothing) return;
  if (!started || restart) first_time = now.time;
  started = true;
  time = now.time;
  step = now.step;
}

}  // namespace onepass::detail
