#pragma once
// Fields by name in a checkpoint, a snapshot or another program's file: in its root, under /fields,
// or among the meshes of an openPMD iteration. Every error is an InputError that names the file.

#include <mpi.h>

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/fields/datasets/file_grid.hpp"

namespace onepass::io {

/// Opens a file for `work`, and adds its name to any Error.
void with_saved_file(const std::string& file, const std::function<void(hid_t)>& work);

/// The names of the file's datasets, as far as a field could have them.
std::set<std::string> saved_names(const std::string& file);
/// The names of those that an expression cannot reach, since it means something else by them: a
/// field called z, say, but not the coordinate z.
std::set<std::string> hidden_names(const std::string& file);

/// The path of a dataset that is given by its name or its path. `iteration` is one of the file's
/// openpmd_iterations(), or empty.
std::string find_saved(hid_t file, const std::string& dataset, const std::string& iteration);

/// As describe_grid(), for the datasets of these names or paths among all that the file has.
FileGrid saved_grid(const std::string& file, const std::vector<std::string>& wanted,
                    const GridHints& hints);

/// An open dataset. Making one is not collective.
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
  /// Collective. Holds the ranks' values of a checkpoint's field to its checksum.
  void verify(MPI_Comm comm, const Grid& grid, const Box& box,
              const std::vector<double>& values) const;

 private:
  std::string file_;
  std::string path_;
  std::optional<Dataset> dataset_;
  std::optional<std::int64_t> checksum_;
};

}  // namespace onepass::io
