#include <fmt/core.h>

#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

bool opens_plainly(const std::string& file) {
  const hdf5::Quiet quiet;
  try {
    hdf5::open_file(file, H5F_ACC_RDONLY);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

// A killed writer leaves its mark in the file, and perhaps part of a row. Copying the whole rows
// mends both, and leaves the original alone until the copy is complete.
int repair(const std::string& file) {
  open_series(file);
  if (Claim::is_taken(file)) throw Error(quote(file) + " is still being written");
  if (opens_plainly(file)) {
    fmt::print("{} needs no repair\n", printable(file));
    return 0;
  }
  const Claim claim(file);
  const SeriesReader series = open_series(file);
  try {
    if (!series.foreign().empty()) throw Error(quote(series.foreign()[0]) + " in it would be lost");
    SeriesWriter copy(claim, series.layout(), series.properties());
    copy.copy(series, series.rows());
    copy.close();
    claim.publish_draft();
  } catch (const Error& error) {
    throw Error(fmt::format("cannot repair {}: {}", quote(file), error.what()));
  }
  fmt::print("{}: repaired, with {} rows\n", printable(file), series.rows());
  return 0;
}

}  // namespace onepass::detail::tool
