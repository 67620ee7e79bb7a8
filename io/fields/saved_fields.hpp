#pragma once
// Finds and reads fields by name in a checkpoint, a snapshot or another program's file. A field may
// be in the root group, under /fields, or among the meshes of an openPMD iteration. Every error is
// an InputError that names the file.

#include <mpi.h>

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/fields/datasets/file_grid.hpp"

namespace onepass::detail::io {

/// Opens a file, passes it to `work`, and adds the file's name to any Error.
void with_saved_file(const std::string& file, const std::function<void(hid_t)>& work);

/// The names of the file's datasets that an expression could use as fields.
std::set<std::string> saved_names(const std::string& file);
/// The datasets whose names already mean something else in an expression, such as a field called z.
/// A dataset that really is the coordinate z is left out.
std::set<std::string> hidden_names(const std::string& file);

/// The path of a dataset that is given by its name or its path. `iteration` is one of the file's
/// openpmd_iterations(), or empty.
std::string find_saved(hid_t file, const std::string& dataset, const std::string& iteration);

/// Calls describe_grid() for the `wanted` names or paths, with all of the file's datasets as
/// context.
FileGrid saved_grid(const std::string& file, const std::vector<std::string>& wanted,
                    const GridHints& hints);

/// An open Dataset that names itself and its file in errors. Only verify() is collective.
class SavedField {
 public:
  /// The dataset is found as by find_saved().
  SavedField(std::string file, const std::string& dataset, const GridHints& hints,
             const std::string& iteration = "");

  [[nodiscard]] const Dataset& dataset() const { return *dataset_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// Adds the names of the dataset and the file to any Error of `work`.
  void guard(const std::function<void()>& work) const;

  /// As Dataset::read().
  [[nodiscard]] std::vector<double> read(const Box& box, std::int64_t time = 0,
                                         std::optional<double> fill = {}) const;
  /// Collective. If the field is a checkpoint's, checks the values of all ranks against its
  /// checksum.
  void verify(MPI_Comm comm, const Grid& grid, const Box& box,
              const std::vector<double>& values) const;

 private:
  std::string file_;
  std::string path_;
  std::optional<Dataset> dataset_;
  std::optional<std::int64_t> checksum_;
};

}  // namespace onepass::detail::io
