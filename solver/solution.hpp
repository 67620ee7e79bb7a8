#pragma once

#include <span>
#include <vector>

#include "solver/halo.hpp"
#include "solver/model.hpp"

namespace onepass::solver {

/// This rank's share of the fields, and the Runge-Kutta step that advances them.
class Solution {
 public:
  /// Not collective. `block` needs a halo as wide as the model's reach.
  Solution(MPI_Comm comm, Machine& machine, const Model& model, const Decomposition& decomposition,
           const Block& block);

  /// How many arrays a model needs.
  static std::int64_t arrays_for(const Traits& traits);

  /// Collective. Queues one step of the three-stage, strong-stability-preserving scheme.
  void step(double dt);
  /// Collective.
  void fill_halos();

  /// It stays valid, since a step ends in the arrays where it began.
  [[nodiscard]] View view(std::size_t field) const;
  /// These move the owned cells of a field, dense with x fastest.
  void set(std::size_t field, std::span<const double> values);
  [[nodiscard]] std::vector<double> get(std::size_t field) const;

  [[nodiscard]] const Box& box() const { return block_.box; }

 private:
  [[nodiscard]] double* array(std::size_t number) const {
    return storage_.get() + number * block_.size;
  }
  void run_stage(const Stage& stage, double* needs_halo);
  /// Calls `use` with each row's start in an array and in a dense copy.
  template <class Use>
  void each_row(const Use& use) const;

  Machine& machine_;
  const Model& model_;
  Block block_;
  Machine::Array storage_;  ///< The fields, two systems for the inner stages, then the scratch.
  Machine::Array tables_;   ///< None if every axis is even.
  Halo halo_;
  /// The cells that need nothing from other ranks, and the slabs around them.
  Box interior_;
  std::vector<Box> rim_;
  bool halos_filled_ = false;
};

}  // namespace onepass::solver
