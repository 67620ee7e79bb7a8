#pragma once
// Which of an input's names an analysis reads from its files, and which it computes.

#include <set>

#include "solver/models/model.hpp"

namespace onepass::solver {

/// The names of the datasets in a list of files, with the keys of `datasets`.
struct Inventory {
  /// Collective. Throws InputError for a file that cannot be opened, and if the input uses a name
  /// such as z, which means a coordinate, while the first file has a field of that name.
  Inventory(MPI_Comm comm, const Entry& root, const Names& files);

  /// The datasets that the input's own expressions name, with the keys of `datasets`.
  [[nodiscard]] Names mentioned(const Entry& root) const;
  /// For a model with no fields of its own: those of `initial`, or else all that the files offer.
  [[nodiscard]] Names offered(const Entry& root) const;
  /// The model's own, the datasets that nothing defines, and the derived fields that have a dataset
  /// but lack an input. Not all of them need be in the files, unless a diagnostic reads them.
  [[nodiscard]] Names stored(const Entry& root, const Traits& traits) const;

  std::set<std::string> in_some;
  std::set<std::string> in_all;
};

/// The names that the input's own expressions use, and that `service` does not know.
Names undefined_names(const Entry& root, const Service& service);

}  // namespace onepass::solver
