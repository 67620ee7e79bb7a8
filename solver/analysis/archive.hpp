#pragma once

#include "io/fields/datasets/file_grid.hpp"
#include "solver/analysis/inventory.hpp"

namespace onepass::solver {

/// The value given to a cell that a file marks as missing. No measurement comes near it. It is not
/// NaN, because a NaN in the data must still give NaN.
inline constexpr double missing_cell = -0x1.5555555555555p1020;

/// The fields at one time, which become one row.
struct SavedState {
  std::size_t file = 0;        ///< The index of its file.
  std::string iteration = {};  ///< Its group, if the file is openPMD.
  std::int64_t index = 0;      ///< Its index along the fields' time dimension.
  std::optional<std::int64_t> step = {};
  std::optional<double> time = {};
  io::Units units = {};
  std::string unreadable = {};  ///< As in io::Times.

  /// Valid once Archive::scan() has given the state a step and a time.
  [[nodiscard]] Clock clock() const { return {.step = *step, .time = *time, .replayed = true}; }
};

/// The files of an analysis: their grid, their states in order of time, and their fields' values.
/// Every error is an InputError.
class Archive {
 public:
  /// Collective. Takes the grid from the first file.
  Archive(MPI_Comm comm, const Entry& root, const Names& files, const Inventory& inventory);

  [[nodiscard]] const io::FileGrid& grid() const { return grid_; }
  /// Not collective. Where a field lies in the first file, or the centres if it cannot be read.
  [[nodiscard]] io::Placement placement(const std::string& field) const;

  /// Collective. Checks that every file has the fields that the plan reads, and lists the states.
  /// No values are read yet.
  void scan(const Mesh& mesh, const PlanSummary& plan);
  [[nodiscard]] const std::vector<SavedState>& states() const { return states_; }
  /// Whether any file says that a field may have missing cells. Here and in read(), `field` is an
  /// index into the plan's fields.
  [[nodiscard]] bool has_missing(std::size_t field) const { return has_missing_[field] != 0; }

  /// Collective. Reads a box of a field, with x fastest.
  [[nodiscard]] std::vector<double> read(const SavedState& state, std::size_t field,
                                         const Box& box);

 private:
  [[nodiscard]] std::string dataset_of(const std::string& field) const;
  void scan_file(const Mesh& mesh, std::size_t file, std::vector<SavedState>& states);
  /// Checks the fields of a file, or of one openPMD iteration in it, and returns their times.
  io::Times scan_fields(const Mesh& mesh, const std::string& file, hid_t opened,
                        const std::string& iteration);

  MPI_Comm comm_;
  const Names& files_;
  Entry datasets_;  ///< The input's section of that name.
  io::GridHints hints_;
  io::FileGrid grid_;
  Names fields_;
  std::vector<io::Placement> placements_;
  std::vector<int> has_missing_;
  std::vector<SavedState> states_;
  /// The fields stay open from one state of a file to the next.
  std::pair<std::size_t, std::string> open_place_;
  std::vector<io::Dataset> open_;
};

}  // namespace onepass::solver
