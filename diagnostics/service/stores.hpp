#pragma once
// Service::store(): an expression of the fields, written to the host's own views.

#include <list>
#include <optional>
#include <set>

#include "diagnostics/language/definitions.hpp"
#include "diagnostics/service/fields.hpp"
#include "onepass/schedule.hpp"
#include "reductions/runtime/collective_runner.hpp"

namespace onepass::detail {

struct PlannedStore {
  Graph graph;
  PassPlan passes;
};

/// The passes that write an expression's value to the field before the graph's `scratch_field`.
/// Throws InputError.
PlannedStore plan_store(Definitions definitions, const Expression& value, Sums sums,
                        const Sharing& sharing);

class Stores {
 public:
  /// Collective. It has a communicator of its own, so that it waits for no queued sample.
  Stores(MPI_Comm comm, const Definitions& definitions, Fields& fields, Sums sums,
         std::function<void()> agree_on_blocks);

  /// Collective.
  void store(const Expression& value, std::span<const View> views, const Clock& now,
             std::span<const double> inputs, void* stream);

 private:
  /// A pass writes straight to the destination if it can. If that is on the other processor, or is
  /// memory that the pass reads, the pass writes doubles to a temporary buffer, which is then
  /// copied to this kind of memory.
  using Detour = std::optional<Memory>;

  /// What computes one expression, for one type of destination.
  struct Job {
    Job(Expression of, PlannedStore planned, Backend backend, const Target& target);

    Expression value;
    std::vector<Type> types;  ///< Of the fields, and last of the destination.
    Graph graph;
    CompiledPasses compiled;
    std::map<Detour, Plan> plans = {};  ///< For the current blocks.
  };

  void require(const Expression& value, const Stamp& stamp);
  Job& job_for(const Expression& value, Type type);
  Plan& plan_for(Job& job, const Detour& detour);
  void check(std::span<const View> views) const;
  [[nodiscard]] bool overlaps_fields(const PassPlan& passes, std::span<const View> views) const;
  void point_at(const std::vector<View>& destination);

  Communicator comm_;
  const Definitions& definitions_;
  Fields& fields_;
  Sums sums_;
  std::function<void()> agree_on_blocks_;
  std::set<Bits> required_;
  Blocks blocks_;  ///< Those of the fields, with the destination as one more field.
  CollectiveRunner runner_;
  std::list<Job> jobs_;  ///< The last used first.
};

}  // namespace onepass::detail
