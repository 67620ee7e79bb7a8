#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "reductions/plan/domain.hpp"
#include "reductions/plan/step.hpp"

namespace onepass::detail {

/// A list of steps, with the domains that they run over and the buffers that they use. A sample, a
/// store and a chain are each a plan, and a Runner executes any of them.
class Plan {
 public:
  /// What is added keeps its address for as long as the plan lives.
  Buffer& add(Buffer buffer) { return buffers.emplace_back(std::move(buffer)); }
  Domain& add(Domain domain) { return domains_.emplace_back(std::move(domain)); }
  /// The same step may be added several times.
  void add(std::shared_ptr<Step> step) { steps.push_back(std::move(step)); }
  template <class Kind, class... Arguments>
  void add(Arguments&&... arguments) {
    steps.push_back(std::make_shared<Kind>(std::forward<Arguments>(arguments)...));
  }

  /// A line for each activity of each step. `name_of` may name the buffers.
  [[nodiscard]] std::vector<std::string> describe(
      const std::function<std::string(const Buffer*)>& name_of = {}) const;

  std::deque<Buffer> buffers;
  std::vector<std::shared_ptr<Step>> steps;

 private:
  std::deque<Domain> domains_;
};

}  // namespace onepass::detail
