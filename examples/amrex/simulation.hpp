#pragma once
// The AMReX side of the example. It has a file of its own because an AMReX built without MPI, as
// conda-forge's is, declares stand-ins that clash with mpi.h. onepass/view.hpp needs no MPI.

#include <memory>
#include <onepass/view.hpp>
#include <vector>

class Simulation {
 public:
  static constexpr int components = 10;

  Simulation(int argc, char** argv);
  ~Simulation();

  /// Whether this AMReX shares its boxes out among the ranks.
  static bool is_parallel();
  [[nodiscard]] onepass::Grid grid() const;
  /// One for each of this rank's boxes.
  [[nodiscard]] std::vector<onepass::View> views(int component) const;

  /// AMReX's own sum, min and max of each component in turn.
  [[nodiscard]] std::vector<double> reductions() const;
  /// AMReX's own maxIndex, counted from 0.
  [[nodiscard]] onepass::Index3 peak(int component) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};
