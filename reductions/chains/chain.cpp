#include "onepass/chain.hpp"

#include <algorithm>

#include "reductions/chains/runner.hpp"

namespace onepass::detail {

struct AnyChain::State {
  ChainPlan plan;
  std::unique_ptr<Runner> runner = nullptr;
};

AnyChain::AnyChain(const std::vector<TermPointer>& wanted)
    : state_(std::make_unique<State>(State{plan_chain(translate(wanted))})) {}
AnyChain::AnyChain(AnyChain&&) noexcept = default;
AnyChain& AnyChain::operator=(AnyChain&&) noexcept = default;
AnyChain::~AnyChain() = default;

std::vector<lazy::Located> AnyChain::run(void* stream) {
  const ChainPlan& plan = state_->plan;
  if (!state_->runner) {
    state_->runner =
        plan.memory == Memory::host ? make_host_runner(plan) : make_device_runner(plan);
  }
  const bool answers =
      std::ranges::any_of(plan.answers, [](const Answer& a) { return a.value != no_node; });
  std::vector<double> numbers(answers ? plan.graph.size() : 0);
  state_->runner->run(numbers, stream);

  const auto number = [&](NodeId id) {
    if (id == no_node) return 0.0;
    const double value = plan.graph[id].form == Form::constant ? plan.graph[id].value : numbers[id];
    return is_nan(value) ? not_a_number() : value;
  };
  std::vector<lazy::Located> found;
  found.reserve(plan.answers.size());
  for (const auto& [value, location] : plan.answers) {
    found.push_back({number(value), static_cast<std::int64_t>(number(location))});
  }
  return found;
}

std::string AnyChain::plan() const { return describe(state_->plan); }

}  // namespace onepass::detail
