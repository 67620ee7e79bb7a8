#include "reductions/cuda/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

/// Starting a march costs about as much as this many steps of it.
constexpr double march_overhead = 6;
/// With several waves of thread blocks, faster multiprocessors take more; but each has a set-up.
constexpr double most_waves = 16;
constexpr double least_units_in_a_wave = 256;
constexpr Word most_units_in_a_task = binned_sum_capacity / block_threads;

struct Brick {
  std::array<int, 3> threads{tile_width, tile_height, 1};
  int march = 2;
};

Word ceiling(Word a, Word b) { return (a + b - 1) / b; }

/// Tries every brick and marching axis, for full warps that read consecutive memory, few idle
/// threads and long marches. A profile never marches along its own axis.
Brick best_brick(const Index3& cells, const std::array<int, 3>& axes, int profile_axis) {
  const auto [near, middle, far] = axes;
  Brick best;
  double best_score = 0;
  for (int along = block_threads; along >= 1; along /= 2) {
    for (int across = 1; along * across <= block_threads; across *= 2) {
      for (const int march : {middle, far, near}) {
        if (march == profile_axis) continue;
        Brick brick{.march = march};
        brick.threads[near] = along;
        brick.threads[middle] = across;
        brick.threads[far] = block_threads / along / across;
        const auto steps = static_cast<double>(ceiling(cells[march], brick.threads[march]));
        double score =
            steps / (steps + march_overhead) * std::min(along, warp_threads) * (1 + along / 2048.0);
        for (int axis = 0; axis < 3; ++axis) {
          const Word covered = ceiling(cells[axis], brick.threads[axis]) * brick.threads[axis];
          score *= static_cast<double>(cells[axis]) / static_cast<double>(covered);
        }
        // Threads in one plane merge before they commit.
        if (profile_axis != no_axis && brick.threads[profile_axis] > 1) score *= 0.7;
        if (score > best_score) {
          best_score = score;
          best = brick;
        }
      }
    }
  }
  return best;
}

Walk make_walk(const Blocks& blocks, std::size_t block, const Group& group, bool tiled) {
  const Box& whole = blocks.boxes[block];
  const Box part = visited_part(whole, group.only_cell);
  std::array<int, 3> axes =
      tiled ? std::array{0, 1, 2} : axes_by_stride(blocks, block, group.program.fields);
  const Brick brick = tiled ? Brick{} : best_brick(part.cells, axes, group.axis);
  Walk walk{};
  walk.march = brick.march;
  walk.block = static_cast<int>(block);
  int shift = 0;
  for (const int axis : axes) {
    walk.origin[axis] = whole.first[axis];
    walk.skip[axis] = part.first[axis] - whole.first[axis];
    walk.cells[axis] = part.cells[axis];
    walk.brick[axis] = brick.threads[axis];
    walk.shift[axis] = shift;
    shift += std::countr_zero(static_cast<unsigned>(brick.threads[axis]));
  }
  std::ranges::stable_sort(axes, {}, [&](int axis) {
    return axis == brick.march ? 0 : axis == group.axis ? 2 : 1;
  });
  Word units = 1;
  for (const int axis : axes) {
    const Word positions = ceiling(part.cells[axis], brick.threads[axis]);
    walk.positions[axis] = static_cast<unsigned>(positions);
    walk.divisor[axis] = static_cast<unsigned>(units);
    units *= positions;
  }
  if (units > std::numeric_limits<int>::max()) {
    throw Error("block " + describe(whole) + " is too large for one GPU; split it");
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
std::vector<Route> make_routes(const Pass& pass, const KernelSource& source, const Blocks& blocks,
                               std::vector<Walk>& walks) {
  using Way = std::tuple<bool, int, std::optional<Index3>, std::array<int, 3>>;
  std::map<Way, Route> known;
  std::vector<Route> routes;
  for (std::size_t i = 0; i < pass.groups.size(); ++i) {
    const Group& group = pass.groups[i];
    const bool tiled = source.groups[i].tiled;
    const auto axes = blocks.boxes.empty() ? std::array{0, 1, 2}
                                           : axes_by_stride(blocks, 0, group.program.fields);
    const auto [entry, added] = known.try_emplace({tiled, group.axis, group.only_cell, axes},
                                                  Route{static_cast<int>(walks.size())});
    for (std::size_t block = 0; added && block < blocks.boxes.size(); ++block) {
      if (visited_part(blocks.boxes[block], group.only_cell).size() == 0) continue;
      entry->second.units += walks.emplace_back(make_walk(blocks, block, group, tiled)).units;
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

}  // namespace

LaunchTables schedule(const Pass& pass, const KernelSource& source, const Blocks& blocks,
                      int resident) {
  LaunchTables tables;
  const std::vector<Route> routes = make_routes(pass, source, blocks, tables.walks);
  double all_units = 0;
  double all_work = 1;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    all_units += static_cast<double>(routes[i].units);
    all_work += static_cast<double>(routes[i].units) * source.groups[i].cost;
  }
  const double waves =
      std::clamp(std::floor(all_units / resident / least_units_in_a_wave), 1.0, most_waves);

  for (std::size_t i = 0; i < routes.size(); ++i) {
    const KernelSource::GroupCode& code = source.groups[i];
    const Word units = routes[i].units;
    const double share = static_cast<double>(units) * code.cost / all_work;
    Word tasks = std::min(units, static_cast<Word>(waves * resident * share + 0.01));
    if (tasks > 0) tasks = in_step(tasks, units, tables.walks[routes[i].first_walk], waves == 1);
    tasks = std::max({tasks, ceiling(units, most_units_in_a_task), Word{1}});

    const Group& group = pass.groups[i];
    tables.groups.push_back({group.first, group.count, tables.partials, static_cast<int>(tasks)});
    tables.partials += tasks * group.count.items[least_cell_section];
    int walk = routes[i].first_walk;
    Word unit = 0;
    for (Word task = 0; task < tasks; ++task) {
      const Word length = units / tasks + (task < units % tasks ? 1 : 0);
      while (length > 0 && unit >= tables.walks[walk].units) unit -= tables.walks[walk++].units;
      tables.tasks.push_back({code.shape, static_cast<int>(i), walk, static_cast<unsigned>(unit),
                              static_cast<unsigned>(length), static_cast<int>(task), code.bindings,
                              code.constants});
      unit += length;
    }
  }
  return tables;
}

}  // namespace onepass::detail
