#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "reductions/runtime/exchange.hpp"
#include "solver/models/model.hpp"
#include "solver/numerics/decomposition.hpp"

namespace onepass::solver {

/// When in a step each of its stages evaluates the sources, in the order of the stages.
enum class StageTime { start, end, middle };

/// This rank's share of the fields, and the Runge-Kutta step that advances them.
class Solution {
 public:
  /// Fills source() of each forced field for a stage. Meanwhile view() and fill_halos() are about
  /// the stage's state. Returns false to abandon the step.
  using Force = std::function<bool(StageTime)>;

  /// Not collective. `block` needs a halo as wide as the model's reach. `forced` are the fields
  /// that have a source. `kept` are those among them whose source is kept apart for each stage,
  /// which takes one more array each.
  Solution(MPI_Comm comm, Machine& machine, const Model& model, const Decomposition& decomposition,
           const Block& block, const std::vector<std::size_t>& forced = {},
           const std::vector<std::size_t>& kept = {});

  /// How many arrays a model needs, with so many sources. One that is kept counts twice.
  static std::int64_t arrays_for(const Traits& traits, std::size_t sources = 0);

  /// Collective. Queues one step of the three-stage, strong-stability-preserving scheme. Returns
  /// false if `force` abandoned it, which leaves the fields as they were.
  bool step(double dt, const Force& force = {});
  /// Collective.
  void fill_halos();

  /// It stays valid, since a step ends in the arrays where it began.
  [[nodiscard]] View view(std::size_t field) const { return view_of(array(current_ + field)); }
  [[nodiscard]] View source(std::size_t field, StageTime when) const {
    return view_of(sources_[static_cast<std::size_t>(when)][field]);
  }
  /// The number of an array that is free between steps, for view() and get().
  [[nodiscard]] std::size_t spare() const { return model_.traits().fields.size(); }
  /// These move the owned cells of a field, dense with x fastest.
  void set(std::size_t field, std::span<const double> values);
  [[nodiscard]] std::vector<double> get(std::size_t field) const;
  /// Only those in a box of the global grid.
  [[nodiscard]] std::vector<double> get(std::size_t field, const Box& part) const;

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
  /// Calls `use` with the start of each of a part's rows, from its first cell and in a dense copy.
  template <class Use>
  void each_row(const Box& part, const Use& use) const;

  Machine& machine_;
  const Model& model_;
  Block block_;
  /// Fields go through a step this many at a time: one system, or all if sources may couple them.
  std::size_t group_;
  /// The fields, two groups for the inner stages, the scratch, then the sources.
  Machine::Array storage_;
  /// For each stage and field; null if the field has no source.
  std::array<std::vector<const double*>, 3> sources_;
  std::size_t current_ = 0;  ///< The first array of the state that a stage reads.
  Machine::Array tables_;    ///< None if every axis is even.
  /// Fills the halos of one system. It points at the first arrays, and is displaced to the others.
  detail::BoxExchange halo_;
  detail::Allocation messages_;
  /// The cells that need nothing from other ranks, and the slabs around them.
  Box interior_;
  std::vector<Box> rim_;
  bool halos_filled_ = false;
};

}  // namespace onepass::solver
