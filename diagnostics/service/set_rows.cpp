#include "diagnostics/service/set_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/tuning.hpp"

namespace onepass::detail {

void SetRows::add(const SetDefinition& definition) {
  Set& set = sets_.emplace_back(Set{definition.label(), {}});
  views.sets.emplace_back();
  if (definition.particles() == nullptr) return;
  set.particles = *definition.particles();
  set.stored = stored_columns(*definition.particles());
}

std::string SetRows::fault_in(const Particles& particles, std::span<const ColumnView> tile) {
  for (std::size_t i = 0; i < tile.size(); ++i) {
    const ColumnView& view = tile[i];
    const auto column = [&] { return "column " + quote(particles.columns[i].name); };
    if (view.count < 0) return fmt::format("{} has {} values", column(), view.count);
    if (view.count != tile[0].count) {
      return fmt::format("the columns must have equal lengths, but {} has {} values and {} has {}",
                         quote(particles.columns[0].name), tile[0].count,
                         quote(particles.columns[i].name), view.count);
    }
    if (view.count == 0) continue;
    if (view.data == nullptr) return column() + " has a null pointer";
    if (view.type != particles.columns[i].type)
      return column() + " differs in type from the one that the set was made with";
    if (view.memory != particles.memory) {
      return column() + (view.memory == Memory::host
                             ? " is in host memory, but the set is on the GPU"
                             : " is on the GPU, but the set is in host memory");
    }
    const auto places =
        reinterpret_cast<std::uintptr_t>(view.data) | static_cast<std::uintptr_t>(view.stride);
    if (view.memory == Memory::device && (places & (size_of(view.type) - 1U)) != 0)
      return column() + " is not aligned to the size of its values, as a GPU needs";
  }
  return {};
}

void SetRows::set(int number, std::span<const ColumnView> given) {
  Set& set = sets_[number];
  if (set.fault.empty() && std::ranges::equal(set.given, given)) return;
  const Particles& particles = set.particles.value();
  const std::size_t width = particles.columns.size();
  set.fault.clear();
  if (given.size() % width != 0)
    set.fault = fmt::format("it has {} views, but each tile needs {}", given.size(), width);
  for (std::size_t tile = 0; set.fault.empty() && tile < given.size() / width; ++tile) {
    set.fault = fault_in(particles, given.subspan(tile * width, width));
    if (!set.fault.empty() && given.size() > width)
      set.fault.insert(0, fmt::format("in tile {}, ", tile));
  }
  if (!set.fault.empty()) return;
  set.given.assign(given.begin(), given.end());
  lay_out(number);
}

void SetRows::lay_out(int number) {
  Set& set = sets_[number];
  TiledRows& rows = views.sets[number];
  rows.tiles.clear();
  rows.places.clear();
  rows.columns = static_cast<int>(set.stored.size());
  rows.units = 0;
  const std::size_t width = set.particles ? set.particles->columns.size() : set.points.size();
  for (std::size_t first = 0; first < set.given.size(); first += width) {
    const std::int64_t count = set.given[first].count;
    if (count == 0) continue;
    rows.tiles.push_back({count, rows.units});
    rows.units += (count - 1) / tuning::block_threads + 1;
    if (rows.units > INT_MAX / 2) {
      set.fault = "this rank has too many";
      return;
    }
    for (const StoredColumn& column : set.stored) {
      const ColumnView& view = set.given[first + column.source];
      rows.places.push_back({static_cast<const char*>(view.data) + column.offset, view.stride});
    }
  }
  views.tiles_version = new_version();
  // A new layout makes a GPU wait, so the room changes only with a large change in the count.
  const Word room = rows.units + rows.units / 4 + 1;
  if (rows.units <= rows.room && rows.room <= 2 * room) return;
  rows.room = static_cast<unsigned>(room);
  views.room_version = new_version();
}

void SetRows::list_points(const Graph& graph) {
  for (const auto& [number, rows] : graph.sets) {
    Set& set = sets_[number];
    if (set.particles) continue;
    set = {set.label, {}};
    set.points = rows.columns;
    for (std::size_t column = 0; column < set.points.size(); ++column)
      set.stored.push_back({column});
  }
}

void SetRows::settle(Backend backend) {
  const Memory memory = memory_of(backend);
  for (int number = 0; number < std::ssize(sets_); ++number) {
    Set& set = sets_[number];
    if (set.particles && set.particles->memory != memory) {
      throw InputError(set.label + (memory == Memory::device
                                        ? "they are in host memory, but the back end is cuda"
                                        : "they are in device memory, but the back end is cpu"));
    }
    if (set.particles || (!set.given.empty() && set.given[0].memory == memory)) continue;
    std::vector<ColumnView> given;
    for (const std::vector<double>& column : set.points) {
      ColumnView& view = given.emplace_back(column_view(memory, column.data(), std::ssize(column)));
      if (memory == Memory::host) continue;
      const std::size_t bytes = std::span(column).size_bytes();
      char* copy = set.on_gpu.emplace_back(gpu_device().allocate(bytes, memory, false)).get();
      gpu_device().copy(copy, view.data, bytes, nullptr);
      gpu_device().wait(nullptr);
      view.data = copy;
    }
    set.given = std::move(given);
    lay_out(number);
  }
}

void SetRows::check() const {
  if (!fault_.empty()) throw InputError(fault_);
  for (const Set& set : sets_) {
    if (!set.fault.empty()) throw InputError(set.label + set.fault);
  }
}

bool SetRows::has_particles_in(Memory memory) const {
  return std::ranges::any_of(
      sets_, [&](const Set& set) { return set.particles && set.particles->memory == memory; });
}

}  // namespace onepass::detail
