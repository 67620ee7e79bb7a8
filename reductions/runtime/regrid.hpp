#pragma once
// Carries a field from one arrangement of blocks to another, across ranks and levels.
//
// A cell that stays on its level is copied. One that is refined gives its value to all its finer
// cells, and one that is coarsened takes their mean by volume, so the integral does not change. A
// cell that no old block reaches gets NaN. The bits do not depend on how the levels are cut.

#include "reductions/runtime/exchange.hpp"

namespace onepass::detail {

/// Doubles for some boxes, which lie one after another.
struct DenseBoxes {
  DenseBoxes() = default;
  /// It leaves the values unset. `backend` can reach them, and `axes` lists the fastest first.
  DenseBoxes(Backend backend, Memory where, const std::vector<Box>& boxes,
             const std::array<int, 3>& axes = {0, 1, 2});

  std::shared_ptr<const void> memory;
  std::size_t bytes = 0;
  std::vector<View> views;
};

class Regrid {
 public:
  /// Collective. It takes this rank's old and new boxes, each numbered by its position. No two
  /// boxes of one arrangement may cover the same place, even on different levels.
  Regrid(const Communicator& comm, const Mesh& mesh, Backend backend,
         const std::vector<OwnedBlock>& from, const std::vector<OwnedBlock>& to);

  /// Collective. It takes a view of each of those boxes, and returns when the new ones are filled.
  void carry(const std::vector<View>& from, const std::vector<View>& to);

 private:
  /// The part of a new box that the host computes, because it is not simply copied.
  struct Patch {
    OwnedBlock block;
    std::vector<std::size_t> sources;  ///< Among `staged_`.
  };

  /// An exchange with the memory for its messages.
  struct Round {
    Round(MPI_Comm comm, Backend backend, std::vector<Transfer> transfers);
    void run(const std::vector<View>& from, const std::vector<View>& to);

    BoxExchange exchange;
    Allocation messages;
    Device& device;
  };

  void plan(const std::vector<OwnedBlock>& from, const std::vector<OwnedBlock>& to);
  void fill(const Patch& patch, const View& values) const;

  const Communicator& comm_;
  const Mesh& mesh_;
  Backend backend_;
  std::vector<OwnedBlock> staged_;  ///< Old boxes of other levels, which this rank's patches need.
  std::vector<Patch> patches_;
  DenseBoxes staged_values_;
  DenseBoxes patch_values_;
  std::optional<Round> staging_;
  std::optional<Round> patching_;
  std::optional<Round> copying_;
};

}  // namespace onepass::detail
