#pragma once

#include <filesystem>

#include "reductions/runtime/communicator.hpp"

namespace onepass::solver {

/// The ranks that run on the same compute node as this one, and their shares of its cores and
/// memory.
class Node {
 public:
  /// Collective. `root` is the folder that holds proc/ and sys/.
  explicit Node(MPI_Comm all, std::filesystem::path root = "/");
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() { MPI_Comm_free(&comm_); }

  [[nodiscard]] int rank() const { return detail::rank_in(comm_); }
  /// Collective. This rank's share of the cores that it may use; at least 1.
  [[nodiscard]] int threads() const;
  /// Collective. Throws InputError, on every rank of every node, if the ranks' bytes do not fit.
  void check_memory(double bytes) const;

 private:
  MPI_Comm all_;
  std::filesystem::path root_;
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace onepass::solver
