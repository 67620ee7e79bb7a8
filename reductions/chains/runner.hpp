#pragma once
// What a back end provides for lazy chains.

#include <memory>
#include <span>

#include "reductions/chains/steps.hpp"

namespace onepass::detail {

/// It borrows its plan.
class Runner {
 public:
  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  /// Runs every step, and sets numbers[id] for each node in a pass's list. It need not wait for the
  /// steps if `numbers` is empty.
  virtual void run(std::span<double> numbers, void* stream) = 0;
};

std::unique_ptr<Runner> make_host_runner(const ChainPlan& plan);
std::unique_ptr<Runner> make_device_runner(const ChainPlan& plan);

/// The arrays of the plan's sorts that are not the caller's.
inline std::vector<int> spare_arrays(const ChainPlan& plan) {
  std::vector<int> spare;
  for (const Step& step : plan.steps) {
    const Sort* sort = std::get_if<Sort>(&step);
    if (sort == nullptr) continue;
    for (const int array : sort->in) {
      if (plan.arrays[array].data == nullptr && plan.arrays[array].sort < 0) spare.push_back(array);
    }
    for (const int array : sort->out) {
      if (plan.arrays[array].data == nullptr) spare.push_back(array);
    }
  }
  return spare;
}

}  // namespace onepass::detail
