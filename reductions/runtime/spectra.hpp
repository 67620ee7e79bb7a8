#pragma once
// The steps of a spectrum. A pass stores each argument. Its values then go to the ranks that own
// whole planes and, if need be, on to those that own whole columns, and are transformed there. A
// last pass sums the power of all the arguments, over the modes.

#include "reductions/plan/plan.hpp"
#include "reductions/runtime/setting.hpp"

namespace onepass::detail {

class SpectrumSteps {
 public:
  /// `transformed` has a bit for each axis. The passes write each argument, and read the power, as
  /// the field `scratch_field`.
  SpectrumSteps(Plan& plan, const Setting& setting, const Domain& cells, int scratch_field,
                unsigned transformed);

  /// The domain of a pass that stores an argument.
  [[nodiscard]] Domain& argument() const { return *argument_; }
  /// Adds the steps that follow such a pass.
  void add_transform(bool first_argument);
  /// The domain of the last pass.
  [[nodiscard]] Domain& modes() const { return *modes_; }

 private:
  Plan& plan_;
  Domain* argument_ = nullptr;
  Domain* modes_ = nullptr;
  /// What every argument goes through, up to the step that adds its power.
  std::vector<std::shared_ptr<Step>> steps_;
  std::shared_ptr<Step> set_power_;
  std::shared_ptr<Step> add_power_;
};

}  // namespace onepass::detail
