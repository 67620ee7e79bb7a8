#pragma once

#include <filesystem>

#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {

/// The ranks that run on the same compute node as this one, and their shares of its cores and
/// memory.
class ComputeNode {
 public:
  /// Collective. `root` is the folder that holds proc/ and sys/.
  explicit ComputeNode(MPI_Comm all, std::filesystem::path root = "/");
  ComputeNode(const ComputeNode&) = delete;
  ComputeNode& operator=(const ComputeNode&) = delete;
  ~ComputeNode() { MPI_Comm_free(&comm_); }

  [[nodiscard]] int rank() const { return rank_in(comm_); }
  /// Collective. This rank's share of the cores that it may use; at least 1.
  [[nodiscard]] int threads() const;
  /// Collective. Throws InputError, on every rank of every node, if the ranks' bytes do not fit.
  void check_memory(double bytes) const;

 private:
  MPI_Comm all_;
  std::filesystem::path root_;
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace onepass::detail
