#pragma once

#include <mpi.h>

namespace onepass::detail {

/// Throws Error unless `status` is MPI_SUCCESS.
void check_mpi(int status);

/// Whether MPI may be called.
bool mpi_is_live();

/// Owns a communicator whose errors are returned instead of aborting the program.
class Communicator {
 public:
  /// Collective: the ranks of `comm` that give the same colour.
  explicit Communicator(MPI_Comm comm, int colour = 0);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace onepass::detail
