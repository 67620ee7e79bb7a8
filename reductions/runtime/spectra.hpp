#pragma once
// The steps of spectra. A pass stores some arguments. The values of each then go to the ranks that
// own whole planes and, if need be, on to those that own whole columns, and are transformed there.
// A later pass runs over the modes. It reads the arguments' power or, where it needs their phases
// too, the modes themselves.

#include <map>
#include <memory>
#include <vector>

#include "reductions/passes/pass_plan.hpp"
#include "reductions/plan/plan.hpp"
#include "reductions/runtime/setting.hpp"

namespace onepass::detail {

/// The boxes of whole planes that a rank transforms, for any spectrum on either back end.
std::vector<Box> planes_to_transform(const Grid& grid, int rank, int ranks);

class SpectrumSteps {
 public:
  SpectrumSteps(Plan& plan, const Setting& setting, const Graph& graph)
      : plan_(plan), setting_(setting), graph_(graph) {}

  /// The domain of a pass that stores arguments: the cells, with room for those.
  Domain& with_arguments(const Domain& cells, const Pass& pass);
  /// Adds the steps that follow such a pass, if one has come since the last call.
  void add_transforms();
  /// The domain of a pass over modes.
  Domain& modes(const Pass& pass);

 private:
  struct Power {
    Buffer* buffer = nullptr;
    Placement placement;
  };

  void place_argument(Domain& cells, const SpectrumArgument& argument);
  Buffer& new_buffer(const char* name);
  Domain& domain_of(const Buffer& buffer, const Placement& share);

  Plan& plan_;
  const Setting& setting_;
  const Graph& graph_;
  std::map<NodeId, Power> powers_;
  std::vector<std::shared_ptr<Step>> waiting_;  ///< For add_transforms().
};

}  // namespace onepass::detail
