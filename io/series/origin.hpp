#pragma once
// Tells which run a series belongs to: by its run id or, for a series of release 0.1, by its input.

#include <string>

#include "io/series/file.hpp"

namespace onepass::detail {

std::string new_run_id();
/// Empty for a series of release 0.1.
std::string run_id_of(const hdf5::Properties& root);

/// Whether the run that saved the bookmark, and now has this input, wrote the series.
bool is_own_series(const SeriesReader& series, const Bookmark& bookmark, const std::string& input);

}  // namespace onepass::detail
