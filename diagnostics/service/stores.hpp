#pragma once
// Service::store(): an expression of the fields, written to the host's own views.

#include <list>
#include <memory>
#include <set>

#include "diagnostics/language/definitions.hpp"
#include "diagnostics/service/fields.hpp"
#include "onepass/schedule.hpp"
#include "reductions/backends/gpu/executor.hpp"
#include "reductions/runtime/pipeline.hpp"

namespace onepass::detail {

class Stores {
 public:
  /// Collective. It has a communicator of its own, so that it waits for no queued sample.
  Stores(MPI_Comm comm, const Definitions& definitions, Fields& fields, Sums sums,
         std::function<void()> agree_on_blocks);

  /// Collective.
  void store(const Expression& value, std::span<const View> views, const Clock& now,
             std::span<const double> inputs, void* stream);

 private:
  struct Planned {
    Graph graph;
    PassPlan plan;
  };

  /// A job whose last field is its destination.
  struct Writer {
    Writer(Planned planned, Backend on, Target of);

    Graph graph;
    Backend backend;
    Target target;
    Job job;
    Blocks blocks;
  };

  [[nodiscard]] Planned plan_for(const Expression& value) const;
  void require(const Expression& value, const Stamp& stamp);
  Writer& writer_for(const Expression& value, Type type);
  void check(std::span<const View> views) const;
  [[nodiscard]] bool overlaps_fields(const PassPlan& plan, std::span<const View> views) const;
  /// Gives the writer a dense array to fill, and readies its copy to `views`.
  void divert(Writer& writer, std::span<const View> views, const View& like);
  /// Gives the writer these blocks, and its destination as one more field.
  static void point(Writer& writer, const Blocks& blocks, std::span<const View> destination);

  Communicator comm_;
  const Definitions& definitions_;
  Fields& fields_;
  Sums sums_;
  std::function<void()> agree_on_blocks_;
  std::set<Bits> required_;
  Pipeline pipeline_;
  Allocation scratch_;
  std::size_t scratch_bytes_ = 0;
  Backend scratch_backend_ = Backend::automatic;
  /// These wait for their work when they go, so they come after the memory that it uses.
  std::unique_ptr<Writer> copier_;
  std::list<std::pair<std::string, Writer>> writers_;  ///< The last used first.
};

}  // namespace onepass::detail
