#pragma once

#include <mpi.h>

#include <vector>

#include "solver/numerics/block.hpp"
#include "solver/numerics/decomposition.hpp"
#include "solver/numerics/machine.hpp"

namespace onepass::solver {

/// Fills the halo of a set of arrays, edges and corners too, in one round of messages. A halo wider
/// than a block reaches past its neighbours, and around the grid as often as it must.
class Halo {
 public:
  Halo(MPI_Comm comm, Machine& machine, const Decomposition& decomposition, const Block& block,
       int components);

  /// Collective. Between the two, the cells that this rank holds itself are already in the halo.
  void begin(double* arrays);
  void finish(double* arrays);

 private:
  struct Message {
    int peer;
    std::int64_t start;
    std::int64_t size;
  };

  /// What is sent, or what is received.
  struct Direction {
    std::vector<Message> messages;
    std::int64_t size = 0;
    Machine::Array packed;
    Machine::Array staged;  ///< The same array, where MPI can read that.
    Machine::Copier copier;
  };

  void post();

  MPI_Comm comm_;
  Machine& machine_;
  Machine::Copier local_;
  Direction out_;
  Direction in_;
  std::vector<MPI_Request> requests_;
};

}  // namespace onepass::solver
