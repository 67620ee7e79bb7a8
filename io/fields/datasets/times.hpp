#pragma once
// Finds the times at which a field was saved.

#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/dimensions.hpp"
#include "io/hdf5/hdf5.hpp"

namespace onepass::detail::io {

struct Times {
  std::int64_t count = 1;           ///< How many times the file has the field for.
  std::vector<double> values = {};  ///< The times, or empty if the file does not say.
  Units units = {};
  std::optional<std::int64_t> step = {};
  /// An attribute that should give the time or the step, but holds no number: a date, say.
  std::string unreadable = {};
};

/// Finds a dataset of `count` times, such as /time, in the nearest group that holds the object.
std::optional<hdf5::Handle> find_time_variable(hid_t object, std::int64_t count);

/// The times of a group, or of a dataset whose time dimension is `time`. They come from the first
/// of these that exists: the dimension's coordinate, a dataset of times, and the attribute `time`
/// of the object or of a group that holds it. Throws InputError, naming the file, for a time or a
/// step that makes no sense.
Times times_of(hid_t object, const Dimension& time, const std::string& file);

}  // namespace onepass::detail::io
