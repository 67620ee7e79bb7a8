#include "reductions/passes/spectrum_passes.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <span>

namespace onepass::detail {
namespace {

/// Reductions over the same modes.
struct Spectrum {
  ModeAxes axes;
  std::vector<NodeId> powers;  ///< What they load: one power, or the parts of some fields' modes.
  std::vector<PlacedReduction> reductions = {};
  Word words = 0;  ///< What they take of a record.
};

/// How many arguments, and how many powers, may be in memory at once.
std::size_t most_held_at_once(const Grid& grid) {
  double bytes = sizeof(double);
  for (const std::int64_t cells : grid.cells) bytes *= static_cast<double>(cells);
  return static_cast<std::size_t>(
      std::clamp<double>(tuning::stored_argument_bytes / bytes, 1, tuning::most_stored_arguments));
}

std::vector<NodeId> loaded_by(const Graph& graph, const Reduction& reduction) {
  if (graph[reduction.power].part == ModePart::power) return {reduction.power};
  std::vector<NodeId> parts = graph.closure({reduction.power, reduction.value}, false,
                                            [&](NodeId id) { return graph[id].reads_fields; });
  std::erase_if(parts, [&](NodeId id) { return graph[id].form != Form::power; });
  return parts;
}

/// The powers and the real parts that some spectra load. Each of them takes a buffer.
std::vector<NodeId> transformed_for(const Graph& graph, std::span<const Spectrum> spectra) {
  std::vector<NodeId> all;
  for (const Spectrum& spectrum : spectra) {
    for (const NodeId id : spectrum.powers) {
      if (graph[id].part != ModePart::imaginary && std::ranges::count(all, id) == 0)
        all.push_back(id);
    }
  }
  return all;
}

std::vector<NodeId> arguments_of(const Graph& graph, NodeId power) {
  std::vector<NodeId> arguments;
  for (NodeId id = power; id != no_node; id = graph[id].operands[1])
    arguments.insert(arguments.begin(), graph[id].operands[0]);
  return arguments;
}

/// The fields that a node reads in the cells, and not through the results that it looks up.
std::set<int> fields_read_by(const Graph& graph, NodeId root) {
  std::set<int> fields;
  const auto reads_fields = [&](NodeId id) { return graph[id].reads_fields; };
  for (const NodeId id : graph.closure({root}, false, reads_fields)) {
    if (graph[id].form == Form::field) fields.insert(graph[id].field);
  }
  return fields;
}

/// Each argument joins the first pass that has room, and reads one of its fields. A GPU's warp can
/// write whole pieces of memory along only two axes, so rows along y and along z stay apart. The
/// arguments of one power keep their order, so that its bits do not depend on the other spectra.
void add_storing_passes(const Graph& graph, const Grouping& grouping, int depth,
                        std::span<const Spectrum> spectra, std::vector<Pass>& passes) {
  struct Batch {
    std::vector<SpectrumArgument> arguments;
    std::vector<Store> stores;
    std::set<int> fields;
    int row_axis = 0;  ///< The fastest axis of the arguments whose fastest axis is not x.
  };
  const std::size_t most = most_held_at_once(graph.grid());
  std::vector<Batch> batches;
  for (const NodeId power : transformed_for(graph, spectra)) {
    auto batch = batches.begin();
    bool first = true;
    const int row_axis = std::countr_zero(graph[power].mode_axes.transformed);
    for (const NodeId argument : arguments_of(graph, power)) {
      std::set<int> fields = fields_read_by(graph, argument);
      batch = std::find_if(batch, batches.end(), [&](const Batch& other) {
        return other.stores.size() < most &&
               (row_axis == 0 || other.row_axis == 0 || row_axis == other.row_axis) &&
               std::ranges::any_of(fields, [&](int field) { return other.fields.contains(field); });
      });
      if (batch == batches.end()) batch = batches.emplace(batch);
      const int field = graph.scratch_field + static_cast<int>(batch->stores.size());
      batch->arguments.push_back({field, power, first});
      batch->stores.push_back({field, argument});
      batch->fields.merge(fields);
      batch->row_axis = std::max(batch->row_axis, row_axis);
      first = false;
    }
  }
  for (const Batch& batch : batches) {
    Pass& pass = passes.emplace_back(Pass{.depth = depth, .arguments = batch.arguments});
    grouping.divide({}, {}, batch.stores, pass.groups, pass.groups);
  }
}

void add_summing_passes(const Graph& graph, const Grouping& grouping, int depth,
                        std::span<const Spectrum> spectra, std::vector<Pass>& passes) {
  Word words = 0;
  for (const Spectrum& spectrum : spectra) {
    const Pass& last = passes.back();
    if (!last.over_modes() || graph[last.powers[0]].mode_axes != spectrum.axes ||
        words + spectrum.words > max_record_words) {
      passes.push_back({.depth = depth});
      words = 0;
    }
    Pass& pass = passes.back();
    pass.powers.insert(pass.powers.end(), spectrum.powers.begin(), spectrum.powers.end());
    words += spectrum.words;
    std::map<Keys, std::vector<PlacedReduction>> by_planes;
    for (const PlacedReduction& placed : spectrum.reductions)
      by_planes[graph.planes(placed.reduction.keys)].push_back(placed);
    for (const auto& [planes, reductions] : by_planes)
      grouping.divide({{}, planes}, reductions, {}, pass.groups, pass.groups);
  }
}

}  // namespace

void add_spectrum_passes(const Graph& graph, const Grouping& grouping, int depth,
                         const std::vector<PlacedReduction>& reductions,
                         std::vector<Pass>& passes) {
  std::map<std::pair<ModeAxes, std::vector<NodeId>>, Spectrum> by_axes;
  for (const PlacedReduction& placed : reductions) {
    const Reduction& reduction = placed.reduction;
    const std::pair key{graph[reduction.power].mode_axes, loaded_by(graph, reduction)};
    Spectrum& spectrum = by_axes.try_emplace(key, Spectrum{key.first, key.second}).first->second;
    spectrum.reductions.push_back(placed);
    spectrum.words += graph.width(reduction.keys) * words_of(reduction.kind);
  }
  std::vector<Spectrum> some;
  for (auto next = by_axes.begin(); next != by_axes.end(); some.clear()) {
    const std::size_t most = most_held_at_once(graph.grid());
    for (; next != by_axes.end() && transformed_for(graph, some).size() < most; ++next)
      some.push_back(next->second);
    add_storing_passes(graph, grouping, depth, some, passes);
    add_summing_passes(graph, grouping, depth, some, passes);
  }
}

}  // namespace onepass::detail
