#include "diagnostics/service/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "reductions/base/boxes.hpp"
#include "reductions/runtime/grid_plan.hpp"

namespace onepass::detail {
namespace {

Backend likely_backend(const Fields& fields, Backend wanted) {
  if (wanted != Backend::automatic) return wanted;
  if (fields.sets().has_particles_in(Memory::device)) return Backend::cuda;
  for (const StoredField& field : fields.all()) {
    if (!field.views.empty()) return backend_for(field.views[0].memory);
  }
  return Backend::cpu;
}

/// A row is kept as the latest, as the one being written, and as a last one that close() may need.
/// A time function has a duration and a history for each entry, and a GPU may hold the history too.
std::int64_t bytes_of_rows(const Graph& graph, const DiagnosticSet& set, Backend backend) {
  std::int64_t values = 0;
  for (const Diagnostic& diagnostic : set.diagnostics)
    values += 3 * static_cast<std::int64_t>(width_of(graph, diagnostic.value));
  for (const auto& [id, output] : set.histories) {
    const bool has_batches = graph[id].time_function.kind == TimeFunction::Kind::error;
    const std::int64_t kept =
        (sizeof(HistoryEntry) + (has_batches ? sizeof(Batches) : 0)) / sizeof(double);
    values += (1 + (backend == Backend::cuda ? 2 : 1) * kept) * graph.width(id);
  }
  return values * std::int64_t{sizeof(double)};
}

void describe_steps(PlanSummary& summary, const Communicator& comm, const Graph& graph,
                    const DiagnosticSet& set, const Fields& fields, Backend backend) {
  const KnownBlocks known = known_in_even_share(graph, comm.size(), set.whole);
  const Blocks own{{known.blocks[0].box},
                   std::vector(graph.scratch_field - 1, std::vector<View>(1))};
  Setting::Transforms transforms;
  const Setting setting{comm.get(), 0, comm.size(), graph.mesh(), backend, known, own, transforms};
  Workspace unused;
  CollectiveRunner runner(comm, unused, 0);
  CompiledPasses compiled(graph, set.whole, backend, fields.target());
  Plan plan;
  add_grid_passes(plan, compiled, setting, fields.add_cells(plan, setting, compiled), runner);
  plan.add({"rows and time functions", Lifetime::persistent, Backend::cpu, Memory::host,
            static_cast<std::size_t>(bytes_of_rows(graph, set, backend))});

  summary.steps = plan.describe();
  double shared = 0;
  for (const auto& pool : lay_out_temporaries(plan)) shared += static_cast<double>(pool.second);
  const int arrays = graph.scratch_field - 1 - graph.first_kept_field;
  const double kept = arrays * volume_of(own.boxes[0]) * sizeof(double);
  summary.memory_over_ranks =
      static_cast<std::int64_t>(std::min((shared + kept) * comm.size(), 0x1p62));
  if (arrays > 0) {
    summary.buffers.push_back({fmt::format("{} arrays of averaged fields", arrays),
                               static_cast<std::int64_t>(std::min(kept, 0x1p62))});
  }
  for (const Buffer& buffer : plan.buffers) {
    const auto bytes = static_cast<std::int64_t>(buffer.bytes);
    if (buffer.lifetime == Lifetime::persistent) summary.memory_per_rank += bytes;
    if (bytes > 0)
      summary.buffers.push_back({buffer.name, bytes, buffer.lifetime == Lifetime::temporary});
  }
}

}  // namespace

PlanSummary summarise(const Communicator& comm, const Graph& graph, const DiagnosticSet& set,
                      const Fields& fields, Backend wanted) {
  PlanSummary summary{.passes = static_cast<int>(set.whole.passes.size()),
                      .unrecorded = set.unrecorded,
                      .has_time_functions = !set.histories.empty() || !set.updates.empty()};
  for (const Diagnostic& diagnostic : set.diagnostics)
    summary.diagnostics.push_back(diagnostic.definition->name);
  for (const DiagnosticSet::Output& output : set.outputs) {
    if (output.sink != nullptr) summary.outputs.push_back(output.sink->name());
  }
  for (const auto& [index, extent] : set.whole.extents) {
    if (graph.is_kept(index)) continue;
    const StoredField& field = fields.all()[index];
    summary.fields.push_back(field.name);
    for (int axis = 0; axis < 3; ++axis)
      summary.ghosts[axis] = std::max(summary.ghosts[axis], field.ghosts_in(extent)[axis]);
  }
  double bytes = 0;
  for (const Pass& pass : set.whole.passes) {
    summary.record_bytes += (AllReduce::envelope_words() + pass.words) * std::int64_t{sizeof(Word)};
    for (const Group& group : pass.groups) {
      if (group.region.set != no_set) continue;
      const auto cells = static_cast<double>(group.region.part_of({{}, graph.grid().cells}).size());
      for (const int field : group.fields) {
        if (field < std::ssize(fields.all())) bytes += cells * size_of(fields.all()[field].type);
        if (graph.is_kept(field)) bytes += cells * sizeof(double);
      }
    }
  }
  summary.bytes_read = static_cast<std::int64_t>(std::min(bytes, 0x1p62));
  describe_steps(summary, comm, graph, set, fields, likely_backend(fields, wanted));
  return summary;
}

}  // namespace onepass::detail
