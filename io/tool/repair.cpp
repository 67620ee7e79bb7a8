// The repair command, which makes a killed run's series open without SWMR.

#include <fmt/core.h>

#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

bool opens_plainly(const std::string& file) {
  const hdf5::Quiet quiet;
  try {
    hdf5::open_file(file);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

// A killed writer leaves its mark in the file, and perhaps part of a row. Copying the whole rows
// mends both, and leaves the original alone until the copy is complete.
void repair(const std::string& file) {
  if (Claim::is_taken(file)) throw Error(quote(file) + " is still being written");
  // A file that needs no repair may lie where no claim can be made.
  std::optional<Claim> claim;
  if (std::filesystem::is_regular_file(file) && !opens_plainly(file)) claim.emplace(file);
  const SeriesReader series = open_series(file, true);
  if (!claim && series.is_sound()) {
    fmt::print("{} needs no repair\n", printable(file));
    return;
  }
  if (!claim) claim.emplace(file);
  try {
    if (!series.foreign().empty()) throw Error(quote(series.foreign()[0]) + " in it would be lost");
    SeriesWriter copy(*claim, series.layout(), series.properties());
    copy.copy(series, series.rows());
    copy.close();
    // A file with lost rows is renamed, not replaced, to keep what is left of them.
    if (series.lost_rows() == 0) claim->adopt();
    claim->publish_draft();
  } catch (const Error& error) {
    throw Error(fmt::format("cannot repair {}: {}", quote(file), error.what()));
  }
  fmt::print("{}: repaired, with {} rows\n", printable(file), series.rows());
}

}  // namespace onepass::detail::tool
