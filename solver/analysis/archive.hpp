#pragma once

#include <map>
#include <set>

#include "io/fields/saved_fields.hpp"
#include "solver/analysis/inventory.hpp"
#include "solver/analysis/saved_states.hpp"

namespace onepass::solver {

/// Stands in memory for a cell that a file marks as missing. It is not NaN, since a NaN in the data
/// must still give NaN, and no measurement comes near it.
inline constexpr double missing_cell = -0x1.5555555555555p1020;

/// The files of an analysis: their grid, their states in order of time, and their fields' values.
/// Every error is an InputError.
class Archive {
 public:
  /// Collective. Takes the grid from the first file.
  Archive(MPI_Comm comm, const Entry& root, const Names& files, const Inventory& inventory);

  [[nodiscard]] const io::FileGrid& grid() const { return grid_; }
  /// Not collective. It is at the centres if the first file has no such field that can be read.
  [[nodiscard]] io::Placement placement(const std::string& field) const;

  /// Collective. Checks these fields in every file, but for their values, and lists the states.
  void scan(const Mesh& mesh, const PlanSummary& plan);
  [[nodiscard]] const std::vector<SavedState>& states() const { return states_; }
  /// Whether any file says that this one of the scanned fields may have missing cells.
  [[nodiscard]] bool has_missing(std::size_t field) const { return has_missing_[field] != 0; }

  /// Collective. The values of one of the scanned fields in a box of its entries, x fastest.
  [[nodiscard]] std::vector<double> read(const SavedState& state, std::size_t field,
                                         const Grid& grid, const Box& box);

 private:
  [[nodiscard]] std::string dataset_of(const std::string& field) const;
  void scan_file(const Mesh& mesh, std::size_t file, std::vector<SavedState>& states);
  /// The times that the fields have in one openPMD iteration, or in any other file.
  io::Times scan_fields(const Mesh& mesh, const std::string& file, hid_t opened,
                        const std::string& iteration);

  MPI_Comm comm_;
  const Names& files_;
  std::map<std::string, std::string> paths_;  ///< From `datasets`.
  io::GridHints hints_;
  io::FileGrid grid_;
  std::string first_iteration_;
  Names fields_;
  std::vector<io::Placement> placements_;
  std::vector<int> has_missing_;
  std::vector<SavedState> states_;
  /// The fields stay open from one state of a file to the next.
  std::pair<std::size_t, std::string> open_place_;
  std::vector<io::SavedField> open_;
};

}  // namespace onepass::solver
