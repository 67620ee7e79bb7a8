#include "reductions/passes/pass_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/accumulators/compact_sum.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/passes/cache.hpp"
#include "reductions/passes/groups.hpp"
#include "reductions/passes/spectrum_passes.hpp"
#include "reductions/passes/table.hpp"

namespace onepass::detail {
namespace {

bool is_crowded_sum(const Graph& graph, const Reduction& reduction) {
  return reduction.kind == Accumulator::Sum && reduction.entry != no_node &&
         reduction.region.set != no_set &&
         SharedAccumulatorSize(graph, reduction).rows < graph.width(reduction.keys);
}

bool have_huge_maps(const Graph& graph, const std::vector<NodeId>& nodes, const Sharing& sharing) {
  Word words = 0;
  for (const NodeId id : nodes) {
    if (graph[id].form != Form::result) continue;
    const Reduction& reduction = graph.reduction(graph[id].reduction);
    if (!sharing.sums_in_patches(graph, reduction)) continue;
    if (graph.width(id) > max_entries_of_a_map)
      throw InputError(fmt::format("a map has more than {} entries", max_entries_of_a_map));
    words += graph.width(id) * words_of(reduction.kind);
  }
  return words > tuning::words_of_a_huge_plan;
}

class Planner {
 public:
  Planner(Graph& graph, const Work& work, Backend backend)
      : graph_(graph), work_(work), backend_(backend) {
    std::vector<NodeId> roots = work.results;
    for (const Store& store : work.stores) roots.push_back(store.value);
    nodes_ = graph.closure(roots, true);
  }

  PassPlan make() {
    plan_.sharing = work_.sharing;
    plan_.is_huge = have_huge_maps(graph_, nodes_, work_.sharing);
    place_reductions();
    widen_profiles();
    if (work_.caches) cache_values();
    place_stores();
    form_passes();
    for (Pass& pass : plan_.passes) {
      limited_words_ = 0;
      for (Group& group : std::exchange(pass.groups, {})) {
        number_items(pass, group);
        const bool whole = group.region == Region{};
        for (Group& part : split_at_walls(graph_, std::move(group))) {
          if (part.region.set != no_set) {
            measure_interpolation(part);
          } else if (!pass.over_modes()) {
            measure_reach(part, whole && !part.continues);
          }
          pass.groups.push_back(std::move(part));
        }
      }
      pass.first_word = plan_.record_words;
      pass.words = record_words(pass.items);
      plan_.record_words += pass.words;
    }
    for (const int field : plan_.cached_fields) plan_.extents.erase(field);
    plan_.table = lay_out_table(graph_, plan_, twins_, work_);
    plan_.has_results = !work_.results.empty();
    return std::move(plan_);
  }

 private:
  /// A family is the work of one depth, region and keys. It would be one group but for the limit on
  /// registers. Maps that need compact groups form families of their own.
  struct FamilyKey {
    int depth = 0;
    Region region;
    Keys keys;
    bool compact = false;

    auto operator<=>(const FamilyKey&) const = default;  // NOLINT(modernize-use-nullptr)
  };
  struct Family {
    std::vector<PlacedReduction> reductions;
    std::vector<Store> stores;
  };

  [[nodiscard]] bool is_map(const Reduction& reduction) const {
    return work_.sharing.sums_in_patches(graph_, reduction);
  }

  void place_reductions() {
    std::set<int> placed;
    for (const NodeId id : nodes_) {
      const Node& node = graph_[id];
      if (node.form == Form::field) read_.insert(node.field);
      if (node.form != Form::result || !placed.insert(node.reduction).second) continue;
      Reduction reduction = graph_.reduction(node.reduction);
      if (reduction.kind == Accumulator::Sum && work_.sums == Sums::fast &&
          reduction.entry == no_node) {
        reduction.kind = Accumulator::FastSum;
      }
      if (backend_ == Backend::cuda && is_crowded_sum(graph_, reduction))
        reduction.kind = Accumulator::CrowdedSum;
      const NodeId second = reduction.second();
      const int depth =
          std::max(graph_[reduction.value].passes, second == no_node ? 0 : graph_[second].passes);
      if (depth >= work_.max_depth) {
        throw InputError(fmt::format("reductions nest more than {} deep", work_.max_depth));
      }
      const Keys keys = reduction.region.set == no_set ? graph_.loop_keys(reduction.keys) : no_keys;
      const bool compact = is_map(reduction) && (plan_.is_huge || work_.sharing.ranks > 1);
      (reduction.power == no_node ? families_[{depth, reduction.region, keys, compact}].reductions
                                  : spectra_[depth])
          .push_back({node.reduction, reduction});
    }
  }

  /// A profile under a derivative has ghost planes. The other profiles along that axis take as many
  /// if their fields allow it, so that one group reads the fields for all.
  void widen_profiles() {
    const auto is_profile = [&](const FamilyKey& key) {
      return key.region == Region{} && key.keys.size() == 1;
    };
    std::map<std::pair<int, int>, NodeId> widest;  // By depth and axis.
    for (const auto& [key, family] : families_) {
      if (!is_profile(key)) continue;
      const NodeId plane = key.keys[0];
      NodeId& wide = widest.try_emplace({key.depth, graph_[plane].axis}, plane).first->second;
      if (graph_[plane].margin > graph_[wide].margin) wide = plane;
    }
    for (auto& [key, family] : families_) {
      if (!is_profile(key)) continue;
      const int depth = key.depth;
      const Keys wide{widest.at({depth, graph_[key.keys[0]].axis})};
      if (wide == key.keys) continue;
      const Extent ghosts = Extent::both_ways(graph_.margins(wide));
      const auto lacks_ghosts = [&](NodeId id) {
        return graph_[id].form == Form::field && !can_read(graph_[id].field, ghosts);
      };
      for (PlacedReduction& placed : std::exchange(family.reductions, {})) {
        Reduction& reduction = placed.reduction;
        const bool stays =
            reduction.second() != no_node || graph_[reduction.value].shifts ||
            std::ranges::any_of(graph_.closure({reduction.value}, false), lacks_ghosts);
        if (!stays) reduction.keys = wide;
        auto& joined = (stays ? family : families_.at({depth, {}, wide})).reductions;
        const auto twin = std::ranges::find(joined, reduction, &PlacedReduction::reduction);
        if (twin == joined.end()) {
          joined.push_back(placed);
        } else {
          twins_.emplace(twin->id, placed.id);
        }
      }
    }
  }

  /// Only work that visits every cell, and no ghost plane, takes part.
  void cache_values() {
    const auto each_root = [&](const auto& visit) {
      for (auto& [key, family] : families_) {
        if (key.region != Region{} || graph_.margins(key.keys) != Index3{}) continue;
        for (PlacedReduction& placed : family.reductions) {
          Reduction& reduction = placed.reduction;
          for (NodeId* root : {&reduction.value, &reduction.mask, &reduction.entry})
            visit(key.depth, *root);
        }
      }
    };
    std::map<int, std::vector<NodeId>> roots;
    each_root([&](int depth, NodeId root) { roots[depth].push_back(root); });
    std::map<NodeId, NodeId> loads;
    for (const NodeId id : worth_caching(graph_, roots)) {
      const int field = graph_.scratch_field + 1 + static_cast<int>(loads.size());
      plan_.cached_fields.push_back(field);
      loads[id] = graph_.field(field);
      families_[{graph_[id].passes, {}, no_keys}].stores.push_back({field, id});
    }
    each_root([&](int depth, NodeId& root) {
      std::map<NodeId, NodeId> filled = loads;
      std::erase_if(filled, [&](const auto& load) { return graph_[load.first].passes >= depth; });
      if (!filled.empty()) root = with_cached_values(graph_, root, filled);
    });
  }

  /// The deepest stores are placed first, so that shallower ones can join their passes. A store to
  /// a field that is also read waits for everything else in its region.
  void place_stores() {
    std::vector<Store> stores = work_.stores;
    std::map<Region, int> last;
    for (const auto& [key, family] : families_) last[key.region] = key.depth;
    for (Store& store : stores) {
      store.earliest = std::max(store.earliest, graph_[store.value].passes);
      last[store.region] = std::max(last[store.region], store.earliest);
    }
    for (Store& store : stores) {
      if (!store.pinned && read_.contains(store.field)) store.earliest = last.at(store.region);
    }
    std::ranges::stable_sort(stores, std::greater{}, [](const Store& store) {
      return store.pinned ? INT_MAX : store.earliest;
    });
    for (const Store& store : stores) {
      const auto existing = std::ranges::find_if(families_, [&](const auto& entry) {
        const auto& [depth, region, keys, compact] = entry.first;
        return depth >= store.earliest && region == store.region && keys == no_keys;
      });
      const bool joins = !store.pinned && existing != families_.end();
      (joins ? existing->second : families_[{store.earliest, store.region, no_keys}])
          .stores.push_back(store);
    }
  }

  void form_passes() {
    std::vector<NodeId> roots;
    const auto add_roots = [&](const Group& group) {
      std::ranges::copy(group.roots(), std::back_inserter(roots));
    };
    for (const auto& [key, family] : families_)
      add_roots({.reductions = family.reductions, .stores = family.stores});
    for (const auto& [depth, reductions] : spectra_) add_roots({.reductions = reductions});
    const Grouping grouping(graph_, work_, roots);
    std::map<int, std::array<std::vector<Group>, 2>> by_depth;
    for (auto& [key, family] : families_) {
      auto& [now, later] = by_depth[key.depth];
      const Group empty{.region = key.region,
                        .keys = key.keys,
                        .compact = key.compact,
                        .shared_out = key.compact && work_.sharing.ranks > 1};
      grouping.divide(empty, std::move(family.reductions), family.stores, now, later);
    }
    for (const auto& spectra : spectra_) by_depth[spectra.first];
    for (auto& [depth, parts] : by_depth) {
      add_spectrum_passes(graph_, grouping, depth, spectra_[depth], plan_.passes);
      for (std::vector<Group>& groups : parts) {
        if (!groups.empty()) plan_.passes.push_back({depth, std::move(groups)});
      }
    }
    // Even a plan that reads nothing makes one all-reduce, which tells every rank of a failure.
    if (plan_.passes.empty()) plan_.passes.emplace_back();
  }

  void number_items(Pass& pass, Group& group) {
    if (group.shared_out) {
      for (PlacedReduction& placed : group.reductions)
        placed.item = group.count[placed.reduction.kind]++;
      group.first_owned_word = plan_.owned_words;
      plan_.owned_words +=
          work_.sharing.own(graph_.width(group.keys)).count * record_words(group.count);
      return;
    }
    group.first = pass.items;
    for (PlacedReduction& placed : group.reductions) {
      const Word width = graph_.width(placed.reduction.keys);
      placed.item = group.count[placed.reduction.kind];
      group.count[placed.reduction.kind] += width;
      pass.items[placed.reduction.kind] += width;
      if (!is_map(placed.reduction)) limited_words_ += width * words_of(placed.reduction.kind);
      if (limited_words_ > max_record_words) {
        throw InputError(
            fmt::format("the profiles and histograms of one pass take more than {} MiB",
                        max_record_words * sizeof(Word) >> 20U));
      }
    }
  }

  /// Records how far from a cell the group reads each field, and decides whether it may be tiled.
  /// That needs lowering, which is slow for many groups that share long expressions. It is skipped
  /// if there are no shifts and the graph is too small to exceed the limit on instructions.
  void measure_reach(Group& group, bool fills_the_grid) {
    const Index3 margins = graph_.margins(group.keys);
    const auto widened = [&](const Offset& low, const Offset& high) {
      Extent extent;
      for (int axis = 0; axis < 3; ++axis) {
        extent.low[axis] = low[axis] - margins[axis];
        extent.high[axis] = high[axis] + margins[axis];
      }
      return extent;
    };
    const auto note = [&](int field, const Offset& low, const Offset& high) {
      plan_.extents[field].include(widened(low, high));
    };
    for (const int field : group.fields) note(field, {}, {});
    const std::vector<NodeId> roots = group.roots();
    const auto shifts = [&](NodeId id) { return id != no_node && graph_[id].shifts; };
    if (std::ssize(nodes_) <= max_instructions && std::ranges::none_of(roots, shifts)) return;
    const Program program = lower(graph_, roots);
    for (const Instruction& load : program.code) {
      if (load.kind == Instruction::Kind::load)
        note(program.fields[load.field_index], load.offset, load.offset);
    }
    const Offset& reach = program.reach;
    if (!work_.tiles || reach == Offset{} || program.shifts_faces || !fills_the_grid) return;
    const Extent halo = widened({-reach[0], -reach[1], -reach[2]}, reach);
    const std::vector<int> staged = lower(graph_, worth_staging(graph_, roots)).fields;
    group.may_tile = std::ranges::all_of(staged, [&](int field) { return can_read(field, halo); });
    if (!group.may_tile) return;
    for (const int field : staged) plan_.extents[field].include(halo);
  }

  /// Records how far from a row's cell the group reads each field.
  void measure_interpolation(Group& group) {
    std::set<int> fields;
    for (const Instruction& instruction : lower(graph_, group.roots()).code) {
      const Node& node = graph_[instruction.source];
      if (node.form != Form::grid_read || node.read != GridRead::address) continue;
      Extent extent;
      extent.low[node.axis] = node.offset;
      extent.high[node.axis] = node.offset + node.margin;
      plan_.extents[node.field].include(extent);
      plan_.interpolated[node.field].include(extent);
      fields.insert(node.field);
    }
    group.interpolated.assign(fields.begin(), fields.end());
  }

  /// It is true unless the host's views have shown otherwise.
  [[nodiscard]] bool can_read(int field, Extent extent) const {
    const auto readable = graph_.readable.find(field);
    if (readable == graph_.readable.end()) return true;
    extent.include(readable->second);
    return extent == readable->second;
  }

  Graph& graph_;
  const Work& work_;
  Backend backend_;
  std::vector<NodeId> nodes_;
  std::set<int> read_;
  std::map<FamilyKey, Family> families_;
  std::map<int, std::vector<PlacedReduction>> spectra_;  ///< By depth.
  Twins twins_;
  Word limited_words_ = 0;  ///< Those of the current pass that count towards max_record_words.
  PassPlan plan_;
};

}  // namespace

SharedAccumulatorSize::SharedAccumulatorSize(const Graph& graph, const Reduction& reduction,
                                             int reductions, int most_bytes)
    : count(reductions),
      slot_bytes(with_kind(reduction.kind, [](auto of) { return of.slot_bytes; })),
      tagged(with_kind(reduction.kind, [](auto of) { return of.graded; })) {
  const std::int64_t entries = graph.width(reduction.keys);
  // A thread block is in one plane at a time or, where its warps lie across them, in several. The
  // rows of a set may be in any.
  double at_once = 1;
  for (const NodeId key : reduction.keys) {
    const int axis = reduction.region.set == no_set ? graph.axis_of(key) : no_axis;
    at_once *= static_cast<double>(axis == no_axis ? graph.entries(key).all
                                   : axis == 0     ? tuning::block_threads
                                                   : 1);
  }
  const int small = std::min(most_bytes, tuning::small_scatter_bytes);
  const bool needs_all = at_once >= static_cast<double>(entries);
  if (entries * (slot_bytes + (tagged ? tag_bytes : 0)) <= (needs_all ? most_bytes : small)) {
    rows = static_cast<int>(entries);
    return;
  }
  tagged = true;
  const int most = std::max(small / (slot_bytes + tag_bytes), tuning::warp_threads);
  rows = static_cast<int>(std::min<double>(at_once + tuning::warp_threads, most));
  // A count that is coprime to the entries puts a plane's entries in different rows at any stride.
  while (std::gcd(rows, entries) != 1) --rows;
}

int SharedAccumulatorSize::row_bytes() const {
  constexpr int all_banks = 4 * tuning::warp_threads;
  const int used = count * (copies * slot_bytes + (tagged ? tag_bytes : 0));
  return padded ? (used + all_banks - 1) / all_banks * all_banks : used;
}

int SharedAccumulatorSize::bytes() const { return (rows * row_bytes() + 7) / 8 * 8; }

std::vector<NodeId> Group::roots() const {
  std::vector<NodeId> ids;
  for (const PlacedReduction& placed : reductions) {
    ids.insert(ids.end(), {placed.reduction.value, placed.reduction.second()});
  }
  for (const Store& store : stores) ids.insert(ids.end(), {store.value, no_node});
  return ids;
}

Box Group::visited(const Graph& graph, const Blocks& blocks, std::size_t block) const {
  const Index3 ratio = blocks.level(block).ratio;
  Box box = region.part_of(blocks.boxes[block], ratio);
  if (keys == no_keys || box.size() == 0) return box;
  const Index3 margins = graph.margins(keys);
  for (int axis = 0; axis < 3; ++axis) {
    if (box.first[axis] + box.cells[axis] == graph.grid().cells[axis] * ratio[axis])
      box.cells[axis] += margins[axis];
    if (box.first[axis] != 0) continue;
    box.first[axis] -= margins[axis];
    box.cells[axis] += margins[axis];
  }
  return box;
}

Word Group::first_entry(const Graph& graph) const {
  if (shared_out) return 0;
  const Index3 margins = graph.margins(keys);
  const Index3 strides = key_strides(graph);
  return margins[0] * strides[0] + margins[1] * strides[1] + margins[2] * strides[2];
}

Index3 Group::key_strides(const Graph& graph) const {
  Index3 strides{};
  if (keys[0] != no_node) strides[graph.index_axis(keys[0])] = graph.width(Keys{keys[1]});
  if (keys[1] != no_node) strides[graph.index_axis(keys[1])] = 1;
  return strides;
}

Word Group::partial_words(Accumulator kind, Word items, Word tasks) const {
  if (compact && words_of(kind) == sum_words) return items * accumulators::compact_sum_words;
  return with_kind(kind, [&](auto of) { return of.partial_words(items, tasks); });
}

bool would_be_huge(const Graph& graph, const std::vector<NodeId>& results, const Sharing& sharing) {
  return have_huge_maps(graph, graph.closure(results, true), sharing);
}

PassPlan plan_passes(Graph& graph, const Work& work) {
  return Planner(graph, work, Backend::cuda).make();
}

PassPlan plan_cpu_passes(Graph& graph, const Work& work) {
  Work wide = work;
  wide.registers = tuning::cpu_group_budget;
  wide.tiles = false;
  wide.scatter_bytes = tuning::cpu_scatter_bytes;
  try {
    return Planner(graph, wide, Backend::cpu).make();
  } catch (const InputError&) {
    // The limit on instructions is for each group.
    return Planner(graph, work, Backend::cpu).make();
  }
}

}  // namespace onepass::detail
