#include "reductions/backends/gpu/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

using tuning::march_overhead;

/// A unit gives a thread one term, or two in a tile.
constexpr Word most_units_in_a_task = anchored_capacity / 2;
static_assert(anchored_capacity * block_threads <= binned_sum_capacity);

struct Brick {
  std::array<int, 3> threads{tile_width, tile_height, 1};
  int march = 2;
};

Word ceiling(Word a, Word b) { return (a + b - 1) / b; }

/// Tries every brick and marching axis, for full warps that read consecutive memory, few idle
/// threads and long marches. A march keeps its key.
Brick best_brick(const Index3& cells, const std::array<int, 3>& axes, const Index3& keyed) {
  const auto [near, middle, far] = axes;
  Brick best;
  double best_score = 0;
  for (int along = block_threads; along >= 1; along /= 2) {
    for (int across = 1; along * across <= block_threads; across *= 2) {
      for (const int march : {middle, far, near}) {
        if (keyed[march] != 0) continue;
        Brick brick{.march = march};
        brick.threads[near] = along;
        brick.threads[middle] = across;
        brick.threads[far] = block_threads / along / across;
        const auto steps = static_cast<double>(ceiling(cells[march], brick.threads[march]));
        double score = steps / (steps + march_overhead) *
                       static_cast<double>(std::min<Word>({along, warp_threads, cells[near]})) *
                       (1 + along / 2048.0);
        bool merges = true;
        for (int axis = 0; axis < 3; ++axis) {
          const Word covered = ceiling(cells[axis], brick.threads[axis]) * brick.threads[axis];
          score *= static_cast<double>(cells[axis]) / static_cast<double>(covered);
          merges &= keyed[axis] == 0 || brick.threads[axis] == 1;
        }
        const bool warps_merge = keyed[near] == 0 && along >= warp_threads;
        if (!merges) score *= warps_merge ? tuning::warp_merged_speed : tuning::unmerged_speed;
        if (score > best_score) {
          best_score = score;
          best = brick;
        }
      }
    }
  }
  return best;
}

Walk make_walk(const Graph& graph, const Blocks& blocks, std::size_t block, const Group& group,
               int tile_rows) {
  const bool tiled = tile_rows > 0;
  const Index3 keyed = group.key_strides(graph);
  const Level level = blocks.level(block);
  const Box& whole = blocks.boxes[block];
  const Box part = group.visited(graph, blocks, block);
  std::array<int, 3> axes =
      tiled ? std::array{0, 1, 2} : axes_by_stride(blocks, block, group.leading_field());
  const Brick brick =
      tiled ? Brick{{tile_width, tile_rows, 1}} : best_brick(part.cells, axes, keyed);
  Walk walk{};
  walk.march = brick.march;
  walk.block = static_cast<int>(block);
  walk.first_number = level.first_number;
  int shift = 0;
  for (const int axis : axes) {
    walk.origin[axis] = whole.first[axis];
    walk.skip[axis] = part.first[axis] - whole.first[axis];
    walk.cells[axis] = part.cells[axis];
    walk.brick[axis] = brick.threads[axis];
    walk.shift[axis] = shift;
    walk.row_of_zero[axis] = static_cast<unsigned>(level.row_of_zero[axis]);
    walk.ratio[axis] = level.ratio[axis];
    walk.number_strides[axis] = level.number_strides[axis];
    shift += std::countr_zero(static_cast<unsigned>(brick.threads[axis]));
  }
  std::ranges::stable_sort(axes, {}, [&](int axis) {
    return axis == brick.march ? 0 : keyed[axis] != 0 ? 2 : 1;
  });
  Word units = 1;
  for (const int axis : axes) {
    const Word positions = ceiling(part.cells[axis], brick.threads[axis]);
    walk.positions[axis] = static_cast<unsigned>(positions);
    walk.divisor[axis] = static_cast<unsigned>(units);
    units *= positions;
  }
  if (units > std::numeric_limits<int>::max()) {
    throw Error("a block of " + std::to_string(whole.size()) +
                " cells is too large for one GPU; split it");
  }
  walk.units = static_cast<unsigned>(units);
  return walk;
}

/// A run of walks that covers the rank.
struct Route {
  int first_walk = 0;
  Word units = 0;
};

/// Groups that visit the same cells in the same way share their route.
std::vector<Route> make_routes(const Graph& graph, const Pass& pass, const KernelSource& source,
                               const Blocks& blocks, std::vector<Walk>& walks) {
  using Way = std::tuple<int, Keys, Region, std::array<int, 3>>;
  std::map<Way, Route> known;
  std::vector<Route> routes;
  for (std::size_t i = 0; i < pass.groups.size(); ++i) {
    const Group& group = pass.groups[i];
    const int tile_rows = source.groups[i].tile_rows;
    const auto axes = blocks.boxes.empty() ? std::array{0, 1, 2}
                                           : axes_by_stride(blocks, 0, group.leading_field());
    const auto [entry, added] = known.try_emplace({tile_rows, group.keys, group.region, axes},
                                                  Route{static_cast<int>(walks.size())});
    for (std::size_t block = 0; added && block < blocks.boxes.size(); ++block) {
      if (group.visited(graph, blocks, block).size() == 0) continue;
      entry->second.units +=
          walks.emplace_back(make_walk(graph, blocks, block, group, tile_rows)).units;
    }
    routes.push_back(entry->second);
  }
  return routes;
}

/// A few tasks fewer, if that gives each whole marches or an equal part of one. They then start
/// fewer marches, and neighbouring tiles read their shared halo at the same time.
/// In a single wave, that must be worth the multiprocessors left idle.
Word in_step(Word tasks, Word units, const Walk& walk, bool single_wave) {
  const Word marches = std::max<Word>(units / walk.positions[walk.march], 1);
  const Word fewer =
      tasks >= marches ? tasks / marches * marches : marches / ceiling(marches, tasks);
  const auto longer = static_cast<double>(ceiling(units, fewer) - ceiling(units, tasks));
  if (single_wave && longer > 2 * march_overhead) return tasks;
  return 10 * fewer >= 9 * tasks ? fewer : tasks;
}

GroupTable place_items(const Pass& pass, const Group& group, Word tasks, Word& open_words) {
  GroupTable table{.items = group.count,
                   .length = group.region.end[0],
                   .tasks = static_cast<int>(tasks),
                   .reduces = !group.folds.empty()};
  for (const Accumulator kind : all_accumulators) {
    table.first_word[kind] = pass.first_word + word_of(pass.items, kind, group.first[kind]);
    table.first_open[kind] = open_words;
    open_words += with_kind(kind, [&](auto of) { return of.open_words(group.count[kind], tasks); });
    open_words += open_words % 2;  // Some are read in pairs.
  }
  return table;
}

}  // namespace

LaunchTables schedule(const Graph& graph, const Pass& pass, const KernelSource& source,
                      const Blocks& blocks, int resident) {
  LaunchTables tables;
  const std::vector<Route> routes = make_routes(graph, pass, source, blocks, tables.walks);
  double all_units = 0;
  double all_work = 1;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    all_units += static_cast<double>(routes[i].units);
    all_work += static_cast<double>(routes[i].units) * source.groups[i].cost;
  }
  const double units_each = all_units / resident;
  const double waves =
      pass.words > 0 ? std::clamp(std::floor(units_each / tuning::least_units_in_a_wave), 1.0,
                                  tuning::most_waves)
                     : std::clamp(std::floor(units_each / tuning::least_units_in_a_storing_wave),
                                  1.0, tuning::most_storing_waves);

  // The tasks of a group that continues another count as that one's, and commit to its items.
  std::vector<Word> tasks_of(routes.size());
  int owner = 0;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    const KernelSource::Entry& code = source.groups[i];
    const Word units = routes[i].units;
    if (!pass.groups[i].continues) owner = static_cast<int>(i);
    const double share = static_cast<double>(units) * code.cost / all_work;
    Word tasks = std::min(units, static_cast<Word>(waves * resident * share + 0.01));
    if (tasks > 0) tasks = in_step(tasks, units, tables.walks[routes[i].first_walk], waves == 1);
    tasks = std::max({tasks, ceiling(units, most_units_in_a_task), Word{1}});

    int walk = routes[i].first_walk;
    Word unit = 0;
    for (Word task = 0; task < tasks; ++task) {
      const Word length = units / tasks + (task < units % tasks ? 1 : 0);
      while (length > 0 && unit >= tables.walks[walk].units) unit -= tables.walks[walk++].units;
      tables.tasks.push_back({code.body, owner, walk, static_cast<unsigned>(unit),
                              static_cast<unsigned>(length), static_cast<int>(tasks_of[owner]++),
                              code.bindings, code.constants});
      unit += length;
    }
  }
  for (std::size_t i = 0; i < routes.size(); ++i)
    tables.groups.push_back(place_items(pass, pass.groups[i], tasks_of[i], tables.open_words));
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
    Word tasks = std::min<Word>(tiles, group.folds.empty() ? INT_MAX : resident);
    tasks = std::max({tasks, ceiling(tiles, most_units_in_a_task / code.batch), Word{1}});
    tables.groups.push_back(place_items(pass, group, tasks, tables.open_words));
    tables.tasks.push_back(
        {code.body, static_cast<int>(i), 0, 0, 0, 0, code.bindings, code.constants});
    tables.thread_blocks[0] = std::max(tables.thread_blocks[0], static_cast<unsigned>(tasks));
  }
  return tables;
}

}  // namespace onepass::detail
