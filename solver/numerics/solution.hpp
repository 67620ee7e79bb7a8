#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "reductions/runtime/decomposition.hpp"
#include "reductions/runtime/exchange.hpp"
#include "solver/models/model.hpp"

namespace onepass::solver {

using detail::Decomposition;

/// The time within a step at which each stage evaluates the sources, in the order of the stages.
enum class StageTime { start, end, middle };

/// This rank's share of the fields, and the Runge-Kutta step that advances them.
class Solution {
 public:
  /// A callback that fills source() of each forced field for one stage. While it runs, view() and
  /// fill_halos() refer to that stage's state. It returns false to abandon the step.
  using StoreSources = std::function<bool(StageTime)>;

  /// Not collective. `block` needs a halo as wide as the model's reach. `forced` lists the fields
  /// that have a source. `checked` lists those whose source SourceCheck compares between the
  /// stages, which takes one more array each.
  Solution(MPI_Comm comm, Machine& machine, const Model& model, const Decomposition& decomposition,
           const Block& block, const std::vector<std::size_t>& forced = {},
           const std::vector<std::size_t>& checked = {});

  /// The number of arrays that a model needs with this many sources. A checked source counts twice.
  static std::int64_t arrays_for(const Traits& traits, std::size_t sources = 0);

  /// Collective. Queues one step of the three-stage, strong-stability-preserving scheme. Returns
  /// false if `store_sources` abandoned it, which leaves the fields as they were.
  bool step(double dt, const StoreSources& store_sources = {});
  /// Collective. Does nothing if the halos are already up to date.
  void fill_halos();

  /// A view that is taken between steps stays valid, since a step ends in the arrays where it
  /// began.
  [[nodiscard]] View view(std::size_t field) const { return view_of(array(current_ + field)); }
  [[nodiscard]] View source(std::size_t field, StageTime when) const {
    return view_of(sources_[static_cast<std::size_t>(when)][field]);
  }
  /// An array that is free between steps. Pass it to view() in place of a field.
  [[nodiscard]] std::size_t spare() const { return model_.traits().fields.size(); }
  /// set() and get() copy a field's own cells from and to a dense host array, x fastest.
  void set(std::size_t field, std::span<const double> values);
  [[nodiscard]] std::vector<double> get(std::size_t field) const;

  [[nodiscard]] const Box& box() const { return block_.box; }

 private:
  [[nodiscard]] double* array(std::size_t number) const {
    return storage_.get() + number * block_.size;
  }
  [[nodiscard]] View view_of(const double* array) const;
  /// Fills the halos of the system that starts at array `first`. It calls `overlapped` once the
  /// cells that need no message are in place, while the messages travel.
  template <class Work>
  void exchange_halos(std::size_t first, const Work& overlapped);
  void run_stage(const Stage& stage, std::size_t current);
  /// Calls `use` with the start of each row of own cells, in the block's array and in a dense one.
  template <class Use>
  void each_row(const Use& use) const;

  Machine& machine_;
  const Model& model_;
  Block block_;
  /// The number of fields that go through a step together: one system, or all fields if sources may
  /// couple them.
  std::size_t group_;
  /// In order: the fields, two groups of arrays for the inner stages, the scratch and the sources.
  Machine::Array storage_;
  /// The source's array for each stage and field, or null if the field has no source.
  std::array<std::vector<const double*>, 3> sources_;
  std::size_t current_ = 0;  ///< The first array of the state that a stage reads.
  Machine::Array tables_;    ///< From nearest_tables(); null if every axis is even.
  /// Fills the halos of one system. It is set up for the first arrays of the storage, and reaches
  /// the others through a Displacement.
  detail::BoxExchange halo_;
  detail::Allocation messages_;
  /// The interior needs no cells from other ranks, so it is advanced while the messages travel. The
  /// boundary slabs around it follow.
  Box interior_;
  std::vector<Box> boundary_slabs_;
  bool halos_filled_ = false;
};

}  // namespace onepass::solver
