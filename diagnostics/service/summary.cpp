#include "diagnostics/service/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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

/// How many ranks lie along each axis. If this rank has one block, its shape tells.
Index3 likely_cuts(const Fields& fields, std::int64_t ranks) {
  const Index3& cells = fields.mesh().grid.cells;
  Index3 best = Decomposition::choose_ranks(cells, static_cast<int>(ranks));
  const std::vector<Box> own = fields.find_boxes();
  if (own.size() != 1 || own[0].size() <= 0 || fields.mesh().refined()) return best;
  const auto misfit = [&](const Index3& cuts) {
    double sum = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (cuts[axis] > cells[axis]) return infinity();
      const double even = static_cast<double>(cells[axis]) / static_cast<double>(cuts[axis]);
      sum += std::abs(std::log(static_cast<double>(own[0].cells[axis]) / even));
    }
    return sum;
  };
  for (std::int64_t x = 1; x <= ranks; ++x) {
    for (std::int64_t y = 1; ranks % x == 0 && y <= ranks / x; ++y) {
      const Index3 cuts{x, y, ranks / x / y};
      if (ranks / x % y == 0 && misfit(cuts) < misfit(best)) best = cuts;
    }
  }
  return best;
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
    if (sharing.follows_owners(graph, id))
      summary.saved_per_rank += static_cast<std::int64_t>((each - sizeof(double)) * entries);
    if (backend == Backend::cuda && sharing.ranks == 1 &&
        entries >= tuning::entries_of_a_large_result)
      on_gpu += (each + set.whole.slots() * sizeof(double)) * entries;
  }
  plan.add({"rows and time functions", Lifetime::persistent, Backend::cpu, Memory::host, on_host});
  plan.add({"time functions on the GPU", Lifetime::persistent, backend, Memory::device, on_gpu});
}

std::int64_t at_most_huge(double bytes) {
  return static_cast<std::int64_t>(std::min(bytes, 0x1p62));
}

void include_ghosts(PlanSummary& summary, const Graph& graph, const PassPlan& passes,
                    const Fields& fields) {
  for (const auto& [index, extent] : passes.extents) {
    for (int axis = 0; axis < 3 && !graph.is_kept(index); ++axis) {
      summary.ghosts[axis] =
          std::max(summary.ghosts[axis], fields.all()[index].ghosts_in(extent)[axis]);
    }
  }
}

/// The steps of some passes and their memory, with that of a set's `rows` if there is one.
PlanSummary describe_steps(const Communicator& comm, const Graph& graph, const PassPlan& passes,
                           const DiagnosticSet* rows, const Fields& fields, Backend backend) {
  const KnownBlocks known =
      known_in_even_share(graph, comm.size(), likely_cuts(fields, comm.size()), passes);
  const Blocks own{{known.blocks[0].box}, std::vector(graph.scratch_field, std::vector<View>(1))};
  Setting::Transforms transforms;
  const Setting setting{comm.get(), 0, comm.size(), graph.mesh(), backend, known, own, transforms};
  Workspace unused;
  CollectiveRunner runner(comm, unused, 0);
  CompiledPasses compiled(graph, passes, backend, fields.target());
  Plan plan;
  add_grid_passes(plan, compiled, setting, fields.add_cells(plan, setting, compiled), runner);
  PlanSummary summary;
  if (rows != nullptr) add_rows(plan, summary, graph, *rows, backend);

  summary.steps = plan.describe();
  double shared = 0;
  double on_gpu = 0;
  for (const auto& [kind, bytes] : lay_out_temporaries(plan)) {
    shared += static_cast<double>(bytes);
    if (kind.second == Memory::device) on_gpu += static_cast<double>(bytes);
  }
  summary.memory_over_ranks = at_most_huge(shared * comm.size());
  summary.memory_on_gpu = at_most_huge(on_gpu);
  for (const Buffer& buffer : plan.buffers) {
    const auto bytes = static_cast<std::int64_t>(buffer.bytes);
    if (buffer.lifetime == Lifetime::persistent) summary.memory_per_rank += bytes;
    if (buffer.lifetime == Lifetime::persistent && buffer.memory == Memory::device)
      summary.memory_on_gpu += bytes;
    if (bytes > 0)
      summary.buffers.push_back({buffer.name, bytes, buffer.lifetime == Lifetime::temporary});
  }
  return summary;
}

/// Counts so many arrays with a double for each cell.
void add_arrays(PlanSummary& summary, const std::string& name, int arrays, const Communicator& comm,
                const Grid& grid, Backend backend) {
  if (arrays == 0) return;
  const Decomposition even(grid.cells, Decomposition::choose_ranks(grid.cells, comm.size()));
  const double bytes = arrays * volume_of(even.box(0)) * sizeof(double);
  summary.memory_over_ranks =
      at_most_huge(static_cast<double>(summary.memory_over_ranks) + bytes * comm.size());
  if (backend == Backend::cuda) summary.memory_on_gpu += at_most_huge(bytes);
  summary.buffers.push_back({name, at_most_huge(bytes)});
}

}  // namespace

void add_snapshot_stores(PlanSummary& summary, const Communicator& comm,
                         std::span<const PlannedStore> stores, const Fields& fields,
                         Backend wanted) {
  if (stores.empty()) return;
  const Backend backend = likely_backend(fields, wanted);
  std::int64_t results = 0;
  std::int64_t temporary = 0;
  std::int64_t on_gpu = 0;
  for (const auto& [graph, passes] : stores) {
    include_ghosts(summary, graph, passes, fields);
    const PlanSummary own = describe_steps(comm, graph, passes, nullptr, fields, backend);
    on_gpu = std::max(on_gpu, own.memory_on_gpu);
    results += own.memory_per_rank;
    temporary = std::max(temporary, own.memory_over_ranks);
  }
  summary.memory_per_rank += results;
  summary.memory_on_gpu += on_gpu;
  summary.memory_over_ranks = at_most_huge(1.0 * summary.memory_over_ranks + 1.0 * temporary);
  if (results + temporary > 0)
    summary.buffers.push_back({"what snapshots compute", results + temporary / comm.size()});
  add_arrays(summary, "a field on its way to a snapshot", 1, comm, fields.mesh().grid, backend);
}

PlanSummary summarise(const Communicator& comm, const Graph& graph, const DiagnosticSet& set,
                      const Fields& fields, Backend wanted) {
  const Backend backend = likely_backend(fields, wanted);
  PlanSummary summary = describe_steps(comm, graph, set.whole, &set, fields, backend);
  const int kept = graph.scratch_field - 1 - graph.first_kept_field;
  add_arrays(summary, fmt::format("{} arrays of averaged fields", kept), kept, comm, graph.grid(),
             backend);
  summary.saved_per_rank +=
      at_most_huge(kept * volume_of({{}, graph.grid().cells}) * sizeof(double) / comm.size());
  summary.passes = static_cast<int>(set.whole.passes.size());
  summary.unrecorded = set.unrecorded;
  summary.has_time_functions = !set.histories.empty() || !set.updates.empty();
  for (const Diagnostic& diagnostic : set.diagnostics)
    summary.diagnostics.push_back(diagnostic.definition->name);
  for (const DiagnosticSet::Output& output : set.outputs) {
    if (output.sink != nullptr) summary.outputs.push_back(output.sink->name());
  }
  for (const auto& [index, extent] : set.whole.extents) {
    if (!graph.is_kept(index)) summary.fields.push_back(fields.all()[index].name);
  }
  include_ghosts(summary, graph, set.whole, fields);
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
  summary.bytes_read = at_most_huge(bytes);
  return summary;
}

}  // namespace onepass::detail
