#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "solver/input/cell_value.hpp"

namespace onepass::solver {

/// The names that `file: flow.h5` stands for: flow_000100.h5 and so on, and flow.xdmf.
struct SnapshotNames {
  explicit SnapshotNames(const std::filesystem::path& file);

  [[nodiscard]] std::filesystem::path of_step(std::int64_t step) const;
  [[nodiscard]] std::filesystem::path list() const;
  /// Of a name without a folder. None if it is no snapshot's.
  [[nodiscard]] std::optional<std::int64_t> step_of(const std::string& name) const;

  std::filesystem::path folder;
  std::string stem;
  std::string extension;
};

/// An item of `snapshots`.
struct SnapshotSettings {
  SnapshotNames names;
  Schedule schedule;
  bool single;  ///< Of precision.
  std::vector<CellValue> fields;
};

/// Collective. `others` are all the files that the input reads or writes. Throws InputError.
std::vector<SnapshotSettings> read_snapshots(MPI_Comm comm, const Problem& problem,
                                             std::vector<std::string> others);

}  // namespace onepass::solver
