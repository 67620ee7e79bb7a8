#include "reductions/backends/gpu/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "onepass/error.hpp"
#include "reductions/base/set_views.hpp"

namespace onepass::detail {
namespace {

using tuning::march_overhead;

struct ThreadLayout {
  std::array<int, 3> threads{1, 1, 1};
  int march = 2;
};

Word ceiling(Word a, Word b) { return (a + b - 1) / b; }

/// For each axis, the share of a group's fields that are consecutive in memory along it. All that
/// it reads are taken to lie as the first does.
std::array<double, 3> shares_of_fields(const Blocks& blocks, std::size_t block,
                                       const Group& group) {
  const auto fastest = [&](int field) { return axes_by_stride(blocks, block, field)[0]; };
  const auto reads = static_cast<double>(std::max<std::size_t>(group.fields.size(), 1));
  std::array<double, 3> shares{};
  shares[fastest(group.leading_field())] = reads;
  for (const Store& store : group.stores) ++shares[fastest(store.field)];
  for (double& share : shares) share /= reads + static_cast<double>(group.stores.size());
  return shares;
}

/// How many consecutive cells of a field a warp covers, as a harmonic mean over the fields. If a
/// store lies across the fields that are read, a patch such as 8 by 4 cells serves both sides.
double cells_in_an_access(const ThreadLayout& layout, const Index3& cells,
                          const std::array<int, 3>& axes, const std::array<double, 3>& shares) {
  double accesses = 0;
  int lanes = warp_threads;
  for (const int axis : axes) {
    const int covered = std::min(lanes, layout.threads[axis]);
    accesses += shares[axis] / static_cast<double>(std::min<Word>(covered, cells[axis]));
    lanes /= covered;
  }
  return 1 / accesses;
}

/// Tries every shape of thread block and every marching axis. It favours full warps that read
/// consecutive memory, few idle threads and long marches. A march never runs along a key's axis.
/// If a store lies across the fields, a march continues the rows of one side or the other.
ThreadLayout best_thread_layout(const Index3& cells, const std::array<int, 3>& axes,
                                const Index3& keyed, int longest_row,
                                const std::array<double, 3>& shares) {
  const auto [near, middle, far] = axes;
  ThreadLayout best;
  double best_score = 0;
  for (int along = longest_row; along >= 1; along /= 2) {
    for (int across = 1; along * across <= block_threads; across *= 2) {
      for (const int march : {middle, far, near}) {
        if (keyed[march] != 0 || (shares[near] < 1 && shares[march] == 0)) continue;
        ThreadLayout layout{.march = march};
        layout.threads[near] = along;
        layout.threads[middle] = across;
        layout.threads[far] = block_threads / along / across;
        const auto steps = static_cast<double>(ceiling(cells[march], layout.threads[march]));
        double score = steps / (steps + march_overhead) *
                       cells_in_an_access(layout, cells, axes, shares) * (1 + along / 2048.0);
        bool merges = true;
        for (int axis = 0; axis < 3; ++axis) {
          const Word covered = ceiling(cells[axis], layout.threads[axis]) * layout.threads[axis];
          score *= static_cast<double>(cells[axis]) / static_cast<double>(covered);
          merges &= keyed[axis] == 0 || layout.threads[axis] == 1;
        }
        const bool warps_merge = keyed[near] == 0 && along >= warp_threads;
        if (!merges) score *= warps_merge ? tuning::warp_merged_speed : tuning::unmerged_speed;
        if (score > best_score) {
          best_score = score;
          best = layout;
        }
      }
    }
  }
  return best;
}

ThreadLayout layout_of(const TileShape& tile) {
  ThreadLayout layout{.march = tile.axes[2]};
  layout.threads[tile.axes[0]] = tile.width;
  layout.threads[tile.axes[1]] = tile.rows();
  return layout;
}

/// The most threads that may lie along a row.
int longest_row(const Graph& graph, const Group& group) {
  const bool compact = std::ranges::any_of(group.reductions, [&](const PlacedReduction& placed) {
    const Word bins = graph.width(placed.reduction.keys) / graph.width(group.keys);
    return placed.reduction.entry != no_node &&
           SharedAccumulatorSize(graph, placed.reduction).rows < bins;
  });
  return compact ? tuning::compact_row : block_threads;
}

BlockPartition partition_block(const Graph& graph, const Blocks& blocks, std::size_t block,
                               const Group& group, const std::optional<TileShape>& tile) {
  const Index3 keyed = group.key_strides(graph);
  const Level level = blocks.level(block);
  const Box& whole = blocks.boxes[block];
  const Box part = group.visited(graph, blocks, block);
  std::array<int, 3> axes =
      tile ? tile->axes : axes_by_stride(blocks, block, group.leading_field());
  const auto shares = tile ? std::array<double, 3>{} : shares_of_fields(blocks, block, group);
  const ThreadLayout layout =
      tile ? layout_of(*tile)
           : best_thread_layout(part.cells, axes, keyed, longest_row(graph, group), shares);
  BlockPartition partition{};
  partition.march = layout.march;
  partition.block = static_cast<int>(block);
  partition.first_number = level.first_number;
  int shift = 0;
  for (const int axis : axes) {
    partition.origin[axis] = whole.first[axis];
    partition.skip[axis] = part.first[axis] - whole.first[axis];
    partition.cells[axis] = part.cells[axis];
    partition.threads[axis] = layout.threads[axis];
    partition.shift[axis] = shift;
    partition.row_of_zero[axis] = static_cast<unsigned>(level.row_of_zero[axis]);
    partition.ratio[axis] = level.ratio[axis];
    partition.number_strides[axis] = level.number_strides[axis];
    shift += std::countr_zero(static_cast<unsigned>(layout.threads[axis]));
  }
  std::ranges::stable_sort(axes, {}, [&](int axis) {
    return axis == layout.march ? 0 : keyed[axis] != 0 ? 3 : shares[axis] > 0 ? 1 : 2;
  });
  Word units = 1;
  for (const int axis : axes) {
    const Word positions = ceiling(part.cells[axis], layout.threads[axis]);
    partition.positions[axis] = static_cast<unsigned>(positions);
    partition.divisor[axis] = static_cast<unsigned>(units);
    units *= positions;
  }
  if (units > std::numeric_limits<int>::max()) {
    throw Error("a block of " + std::to_string(whole.size()) +
                " cells is too large for one GPU; split it");
  }
  partition.units = static_cast<unsigned>(units);
  return partition;
}

/// Consecutive partitions that together cover a group's cells on this rank.
struct PartitionRange {
  int first_partition = 0;
  Word units = 0;
};

/// Appends to `partitions`, and returns each group's range of them. Groups that visit the same
/// cells in the same way share a range.
std::vector<PartitionRange> partition_blocks(const Graph& graph, const Pass& pass,
                                             const KernelSource& source, const Blocks& blocks,
                                             const PatchRecord* record,
                                             std::vector<BlockPartition>& partitions) {
  using Key =
      std::tuple<std::optional<TileShape>, int, Keys, Region, std::array<int, 3>, const Patches*>;
  std::map<Key, PartitionRange> known;
  std::vector<PartitionRange> group_ranges;
  for (std::size_t i = 0; i < pass.groups.size(); ++i) {
    const Group& group = pass.groups[i];
    if (group.region.set != no_set) {  // Its tasks divide the rows among themselves: see rows.cuh.
      const unsigned room = blocks.sets->sets[group.region.set].room;
      group_ranges.push_back({static_cast<int>(partitions.size()), room});
      partitions.push_back({.positions = {room}, .units = room});
      continue;
    }
    const std::optional<TileShape>& tile = source.groups[i].tile;
    const auto axes = blocks.boxes.empty() ? std::array{0, 1, 2}
                                           : axes_by_stride(blocks, 0, group.leading_field());
    const Patches* patches = group.shared_out ? record->parts[i].patches.get() : nullptr;
    const auto [entry, added] = known.try_emplace(
        {tile, longest_row(graph, group), group.keys, group.region, axes, patches},
        PartitionRange{static_cast<int>(partitions.size())});
    for (std::size_t block = 0; added && block < blocks.boxes.size(); ++block) {
      if (group.visited(graph, blocks, block).size() == 0) continue;
      BlockPartition& partition =
          partitions.emplace_back(partition_block(graph, blocks, block, group, tile));
      entry->second.units += partition.units;
      if (patches == nullptr) continue;
      partition.first_entry = patches->places[block].first;
      partition.patch_width = patches->places[block].strides[graph.axis_of(group.keys[0])];
    }
    group_ranges.push_back(entry->second);
  }
  return group_ranges;
}

/// Returns a slightly lower number of tasks, if each then gets whole marches or an equal part of
/// one. Tasks then start fewer marches, and neighbouring tiles read their shared halo at the same
/// time. If the launch is a single wave, the gain must outweigh the multiprocessors left idle.
Word align_to_marches(Word tasks, Word units, const BlockPartition& partition, bool single_wave) {
  const Word marches = std::max<Word>(units / partition.positions[partition.march], 1);
  const Word fewer =
      tasks >= marches ? tasks / marches * marches : marches / ceiling(marches, tasks);
  const auto longer = static_cast<double>(ceiling(units, fewer) - ceiling(units, tasks));
  if (single_wave && longer > 2 * march_overhead) return tasks;
  return 10 * fewer >= 9 * tasks ? fewer : tasks;
}

GroupTable place_items(const Pass& pass, std::size_t number, const PatchRecord* patches, Word tasks,
                       Word& partial_words) {
  const Group& group = pass.groups[number];
  GroupTable table{.items = group.count,
                   .length = group.region.end[0],
                   .tasks = static_cast<int>(tasks),
                   .reduces = !group.reductions.empty(),
                   .compact = group.compact,
                   .shared_out = group.shared_out};
  for (const Accumulator kind : all_accumulators) {
    table.first_word[kind] = pass.first_word + word_of(pass.items, kind, group.first[kind]);
    if (group.shared_out) {
      table.items[kind] *= patches->parts[number].patches->entries;
      table.first_word[kind] = patches->parts[number].word_of(group, kind, 0);
    }
    table.first_partial[kind] = partial_words;
    partial_words += group.partial_words(kind, table.items[kind], tasks);
    partial_words += partial_words % 2;  // Some kinds load 16 bytes at a time.
  }
  return table;
}

}  // namespace

LaunchTables schedule(const Graph& graph, const Pass& pass, const KernelSource& source,
                      const Blocks& blocks, const PatchRecord* patches, int resident) {
  LaunchTables tables;
  const std::vector<PartitionRange> group_ranges =
      partition_blocks(graph, pass, source, blocks, patches, tables.partitions);
  // The slabs along walls are shared out by themselves, and follow the other groups.
  double all_units = 0;
  double inner_work = 1;
  double slab_work = 1;
  for (std::size_t i = 0; i < group_ranges.size(); ++i) {
    const auto units = static_cast<double>(group_ranges[i].units);
    all_units += pass.groups[i].continues ? 0 : units;
    (pass.groups[i].continues ? slab_work : inner_work) += units * source.groups[i].cost;
  }
  const double units_each = all_units / resident;
  const double waves =
      pass.reduces() ? std::clamp(std::floor(units_each / tuning::least_units_in_a_wave), 1.0,
                                  tuning::most_waves)
                     : std::clamp(std::floor(units_each / tuning::least_units_in_a_storing_wave),
                                  1.0, tuning::most_storing_waves);

  // A group that `continues` another adds its tasks to that group's, and commits to the same items.
  std::vector<Word> tasks_of(group_ranges.size());
  int owner = 0;
  for (std::size_t i = 0; i < group_ranges.size(); ++i) {
    const KernelSource::Entry& code = source.groups[i];
    const Word units = group_ranges[i].units;
    if (!pass.groups[i].continues) owner = static_cast<int>(i);
    const double work = static_cast<double>(units) * code.cost;
    const double share = pass.groups[i].continues ? work / slab_work * tuning::waves_at_walls
                                                  : work / inner_work * waves;
    Word tasks = std::min(units, static_cast<Word>(resident * share + 0.01));
    if (tasks > 0)
      tasks = align_to_marches(tasks, units, tables.partitions[group_ranges[i].first_partition],
                               waves == 1);
    tasks = std::max({tasks, ceiling(units, most_units_in_a_task), Word{1}});

    int partition = group_ranges[i].first_partition;
    Word unit = 0;
    for (Word task = 0; task < tasks; ++task) {
      const Word length = units / tasks + (task < units % tasks ? 1 : 0);
      while (length > 0 && unit >= tables.partitions[partition].units)
        unit -= tables.partitions[partition++].units;
      tables.tasks.push_back({code.body, owner, partition, static_cast<unsigned>(unit),
                              static_cast<unsigned>(length), static_cast<int>(tasks_of[owner]++),
                              code.bindings, code.constants});
      unit += length;
    }
  }
  for (std::size_t i = 0; i < group_ranges.size(); ++i)
    tables.groups.push_back(place_items(pass, i, patches, tasks_of[i], tables.partial_words));
  tables.thread_blocks[0] = static_cast<unsigned>(tables.tasks.size());
  return tables;
}

LaunchTables schedule_flat(const Pass& pass, const KernelSource& source, int resident) {
  LaunchTables tables{.thread_blocks = {1, static_cast<unsigned>(pass.groups.size())}};
  for (std::size_t i = 0; i < pass.groups.size(); ++i) {
    const Group& group = pass.groups[i];
    const KernelSource::Entry& code = source.groups[i];
    const Word tiles = ceiling(group.region.end[0], code.batch * block_threads);
    // Each thread block has totals to merge, so a group that reduces takes a single wave.
    Word tasks = std::min<Word>(tiles, group.reductions.empty() ? INT_MAX : resident);
    tasks = std::max({tasks, ceiling(tiles, most_units_in_a_task / code.batch), Word{1}});
    tables.groups.push_back(place_items(pass, i, nullptr, tasks, tables.partial_words));
    tables.tasks.push_back(
        {code.body, static_cast<int>(i), 0, 0, 0, 0, code.bindings, code.constants});
    tables.thread_blocks[0] = std::max(tables.thread_blocks[0], static_cast<unsigned>(tasks));
  }
  return tables;
}

}  // namespace onepass::detail
