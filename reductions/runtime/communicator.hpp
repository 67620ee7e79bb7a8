#pragma once

#include <mpi.h>

#include <functional>

namespace onepass::detail {

/// Throws Error unless `status` is MPI_SUCCESS.
void check_mpi(int status);

/// Whether MPI may be called.
bool mpi_is_live();
/// Throws Error unless it may.
void require_mpi();

int rank_in(MPI_Comm comm);
int ranks_in(MPI_Comm comm);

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

/// Calls a function when MPI_Finalize begins, unless it has been destroyed by then. The function
/// may use MPI and must not throw. If there are several, the newest is called first.
class BeforeFinalize {
 public:
  explicit BeforeFinalize(std::function<void()> work);
  BeforeFinalize(const BeforeFinalize&) = delete;
  BeforeFinalize& operator=(const BeforeFinalize&) = delete;
  ~BeforeFinalize();

 private:
  std::function<void()> work_;
  int key_ = MPI_KEYVAL_INVALID;
};

}  // namespace onepass::detail
