#include "diagnostics/service/set_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/tuning.hpp"

namespace onepass::detail {
namespace {

constexpr Word most_units = INT_MAX / 2;

enum class Flaw { none, negative_count, unequal_count, null, type, memory, alignment };

/// Why a view cannot be read, if it is of a column of this type in a tile of `count` rows. A host
/// may give tens of thousands at every step, so the words come from describe().
Flaw flaw_in(const ColumnView& view, std::int64_t count, ColumnType type, Memory memory) {
  if (view.count < 0) return Flaw::negative_count;
  if (view.count != count) return Flaw::unequal_count;
  if (count == 0) return Flaw::none;
  if (view.data == nullptr) return Flaw::null;
  if (view.type != type) return Flaw::type;
  if (view.memory != memory) return Flaw::memory;
  const auto places =
      reinterpret_cast<std::uintptr_t>(view.data) | static_cast<std::uintptr_t>(view.stride);
  const bool aligned = places % sizeof(double) == 0 || (places & (size_of(type) - 1U)) == 0;
  return aligned || memory == Memory::host ? Flaw::none : Flaw::alignment;
}

std::string describe(Flaw flaw, const Particles& particles, std::span<const ColumnView> tile,
                     std::size_t i) {
  const std::string column = "column " + quote(particles.columns[i].name);
  switch (flaw) {
    case Flaw::negative_count:
      return fmt::format("{} has {} values", column, tile[i].count);
    case Flaw::unequal_count:
      return fmt::format("the columns must have equal lengths, but {} has {} values and {} has {}",
                         quote(particles.columns[0].name), tile[0].count,
                         quote(particles.columns[i].name), tile[i].count);
    case Flaw::null:
      return column + " has a null pointer";
    case Flaw::type:
      return column + " differs in type from the one that the set was made with";
    case Flaw::memory:
      return column + (tile[i].memory == Memory::host
                           ? " is in host memory, but the set is on the GPU"
                           : " is on the GPU, but the set is in host memory");
    default:
      return column + " is not aligned to the size of its values, as a GPU needs";
  }
}

/// Why the views of a set's tiles cannot be read, or nothing.
std::string fault_in(const Particles& particles, std::span<const ColumnView> given) {
  const std::size_t width = particles.columns.size();
  if (given.size() % width != 0)
    return fmt::format("it has {} views, but each tile needs {}", given.size(), width);
  for (std::size_t first = 0; first < given.size(); first += width) {
    const std::span tile = given.subspan(first, width);
    for (std::size_t i = 0; i < width; ++i) {
      const Flaw flaw =
          flaw_in(tile[i], tile[0].count, particles.columns[i].type, particles.memory);
      if (flaw == Flaw::none) [[likely]]
        continue;
      return (given.size() > width ? fmt::format("in tile {}, ", first / width) : "") +
             describe(flaw, particles, tile, i);
    }
  }
  return {};
}

}  // namespace

void SetRows::add(const SetDefinition& definition) {
  Set& set = sets_.emplace_back(Set{definition.label(), {}});
  views.sets.emplace_back();
  if (definition.particles() == nullptr) return;
  set.particles = *definition.particles();
  set.stored = stored_columns(*definition.particles());
}

void SetRows::add_from(const SetDefinition& definition, const SetRows& other, std::size_t number) {
  add(definition);
  if (definition.particles() == nullptr) return;
  sets_.back() = other.sets_[number];
  views.sets.back() = other.views.sets[number];
}

void SetRows::set(int number, std::span<const ColumnView> given) {
  Set& set = sets_[number];
  const Particles& particles = set.particles.value();
  set.fault = fault_in(particles, given);
  if (set.fault.empty()) lay_out(number, given, particles.columns.size());
}

void SetRows::lay_out(int number, std::span<const ColumnView> given, std::size_t width) {
  Set& set = sets_[number];
  TiledRows& rows = views.sets[number];
  const std::span<const StoredColumn> stored = set.stored;
  const std::size_t tiles_before = rows.tiles.size();
  rows.columns = static_cast<int>(stored.size());
  rows.tiles.resize(given.size() / width);
  rows.places.resize(rows.tiles.size() * stored.size());
  ColumnPlace* place = rows.places.data();
  std::size_t tiles = 0;
  Word units = 0;
  bool recounted = false;
  bool moved = false;
  for (std::size_t first = 0; first < given.size() && units <= most_units; first += width) {
    const std::int64_t count = given[first].count;
    if (count == 0) continue;
    recounted |= std::exchange(rows.tiles[tiles++], {count, units}).rows != count;
    units += (count - 1) / tuning::block_threads + 1;
    for (const StoredColumn& column : stored) {
      const ColumnView& view = given[first + column.source];
      const char* data = static_cast<const char*>(view.data) + column.offset;
      if (place->data != data || place->stride != view.stride) {
        *place = {data, view.stride};
        moved = true;
      }
      ++place;
    }
  }
  if (units > most_units) {
    set.fault = "this rank has too many";
    tiles = units = 0;
  }
  rows.units = units;
  rows.tiles.resize(tiles);
  rows.places.resize(tiles * stored.size());
  moved |= tiles != tiles_before;
  if (moved) views.places_version = new_version();
  if (moved || recounted) views.tiles_version = new_version();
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
    if (set.particles || set.points_in == memory) continue;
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
    if (given.empty()) continue;
    lay_out(number, given, given.size());
    set.points_in = memory;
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
