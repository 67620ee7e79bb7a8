#pragma once
// Which of an input's names an analysis reads from its files, and which it computes.

#include <set>

#include "solver/models/model.hpp"

namespace onepass::solver {

/// The names of the datasets that some, or all, of an analysis's files have. The keys of the
/// input's `datasets` count as being in all.
struct Inventory {
  /// Collective. Throws InputError for a file that cannot be opened, and if the input uses a name
  /// such as z, which means a coordinate, while the first file has a field of that name.
  Inventory(MPI_Comm comm, const Input& input, const Names& files);

  /// The datasets that the input's own expressions name, with the keys of `datasets`.
  [[nodiscard]] Names mentioned(const Entry& root) const;
  /// The names from which a model may take its fields: the keys of `initial`, or else all datasets
  /// whose names the input does not define.
  [[nodiscard]] Names offered(const Entry& root) const;
  /// The fields to read from the files. They are the model's stored fields, the datasets that
  /// nothing defines, and each derived field that has a dataset and cannot be computed. A field
  /// need not be in the files unless a diagnostic reads it.
  [[nodiscard]] Names stored(const Entry& root, const Traits& traits) const;

  std::set<std::string> in_some;
  std::set<std::string> in_all;
  std::set<std::string> used_by_sets;  ///< The names that the included sets need.
};

/// The names that the input's own expressions use, and that `service` does not know.
Names undefined_names(const Entry& root, const Service& service);

}  // namespace onepass::solver
