#include "diagnostics/service/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/service/shared_rows.hpp"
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

/// A row is kept as the latest, as a last one that close() may need, and as the one being written.
/// A time function has a duration and a history for each entry. A single GPU has a copy of a large
/// one, and holds its values until they are asked for.
void add_rows(Plan& plan, PlanSummary& summary, const Graph& graph, const DiagnosticSet& set,
              Backend backend) {
  const Sharing& sharing = set.whole.sharing;
  std::size_t on_host = 0;
  std::size_t on_gpu = 0;
  for (const Diagnostic& diagnostic : set.diagnostics) {
    const std::size_t here = width_here(graph, diagnostic.value, sharing);
    const std::size_t whole = width_of(graph, diagnostic.value);
    on_host += (here == whole ? 3 : 2) * here * sizeof(double);
    if (here != whole)
      summary.memory_of_writer += static_cast<std::int64_t>(whole * sizeof(double));
  }
  for (const auto& [id, output] : set.histories) {
    const bool has_batches = graph[id].time_function.kind == TimeFunction::Kind::error;
    const std::size_t each =
        sizeof(double) + sizeof(HistoryEntry) + (has_batches ? sizeof(Batches) : 0);
    const Word entries = sharing.entries_here(graph, id);
    on_host += each * entries;
    if (backend == Backend::cuda && sharing.ranks == 1 &&
        entries >= tuning::entries_of_a_large_result)
      on_gpu += (each + set.whole.slots() * sizeof(double)) * entries;
  }
  plan.add({"rows and time functions", Lifetime::persistent, Backend::cpu, Memory::host, on_host});
  plan.add({"time functions on the GPU", Lifetime::persistent, backend, Memory::device, on_gpu});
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
  add_rows(plan, summary, graph, set, backend);

  summary.steps = plan.describe();
  double shared = 0;
  double on_gpu = 0;
  for (const auto& [kind, bytes] : lay_out_temporaries(plan)) {
    shared += static_cast<double>(bytes);
    if (kind.second == Memory::device) on_gpu += static_cast<double>(bytes);
  }
  const int arrays = graph.scratch_field - 1 - graph.first_kept_field;
  const double kept = arrays * volume_of(own.boxes[0]) * sizeof(double);
  summary.memory_over_ranks =
      static_cast<std::int64_t>(std::min((shared + kept) * comm.size(), 0x1p62));
  if (backend == Backend::cuda)
    summary.memory_on_gpu = static_cast<std::int64_t>(std::min(on_gpu + kept, 0x1p62));
  if (arrays > 0) {
    summary.buffers.push_back({fmt::format("{} arrays of averaged fields", arrays),
                               static_cast<std::int64_t>(std::min(kept, 0x1p62))});
  }
  for (const Buffer& buffer : plan.buffers) {
    const auto bytes = static_cast<std::int64_t>(buffer.bytes);
    if (buffer.lifetime == Lifetime::persistent) summary.memory_per_rank += bytes;
    if (buffer.lifetime == Lifetime::persistent && buffer.memory == Memory::device)
      summary.memory_on_gpu += bytes;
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
