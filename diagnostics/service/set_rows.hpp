#pragma once

#include <span>

#include "diagnostics/language/sets.hpp"
#include "reductions/backends/interface/device.hpp"
#include "reductions/base/set_views.hpp"

namespace onepass::detail {

/// Holds this rank's rows of every set, and turns them into the SetViews that the engine reads.
class SetRows {
 public:
  /// Sets are numbered in the order of these calls.
  void add(const SetDefinition& definition);
  /// The same, with any particles that a set of another service has.
  void add_from(const SetDefinition& definition, const SetRows& other, std::size_t number);
  /// Takes views as Service::set_particles() does. A fault in them is left for check() to throw.
  void set(int number, std::span<const ColumnView> given);
  /// Takes the columns of the points from the graph.
  void list_points(const Graph& graph);
  /// Puts the points where a back end can read them. Throws InputError if it cannot read particles.
  void settle(Backend backend);
  /// Leaves a fault that belongs to no set for check() to throw.
  void spoil(const std::string& fault) { fault_ = fault; }
  /// Throws InputError.
  void check() const;

  [[nodiscard]] bool empty() const { return sets_.empty(); }
  /// Whether some particles lie in this kind of memory.
  [[nodiscard]] bool has_particles_in(Memory memory) const;

  SetViews views;

 private:
  struct Set {
    std::string label;
    std::optional<Particles> particles;
    std::vector<StoredColumn> stored = {};
    std::string fault = {};
    std::vector<std::vector<double>> points = {};
    std::vector<Allocation> on_gpu = {};
    std::optional<Memory> points_in = {};  ///< Where settle() has put them.
  };

  /// Takes `width` views for each tile. Only what differs from the last call gets a new version.
  void lay_out(int number, std::span<const ColumnView> given, std::size_t width);

  std::vector<Set> sets_;
  std::string fault_;
};

}  // namespace onepass::detail
