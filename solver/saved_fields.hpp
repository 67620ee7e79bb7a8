#pragma once
// Fields by name in a checkpoint, a snapshot or another program's file: in its root, or under
// /fields. Every error names the file.

#include <mpi.h>

#include <set>
#include <string>
#include <vector>

#include "onepass/grid.hpp"

namespace onepass::solver {

/// Whether expressions give the name a meaning before any definition does.
bool is_in_language(const std::string& name);

/// The names of the file's datasets, as far as a field could have them. Throws InputError.
std::set<std::string> saved_names(const std::string& file);

struct SavedField {
  /// `dataset` is a name to look for in both places, or a path.
  SavedField(std::string file, const std::string& dataset, const Grid& grid);

  /// Throws InputError unless it is there and fits the grid.
  void check() const;
  /// Collective. Also holds a checkpoint's field to its checksum. Throws InputError.
  [[nodiscard]] std::vector<double> read(MPI_Comm comm, const Box& box) const;

 private:
  template <class Work>
  void guard(const Work& work) const;

  std::string file_;
  std::string path_;
  Grid grid_;
};

}  // namespace onepass::solver
