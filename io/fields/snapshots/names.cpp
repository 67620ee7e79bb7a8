#include "io/fields/snapshots/names.hpp"

#include <fmt/core.h>

#include <charconv>

#include "io/hdf5/files.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {

namespace fs = std::filesystem;

SnapshotNames::SnapshotNames(const std::string& file)
    : given(file), stem(given.stem()), extension(given.extension()) {
  std::error_code ignored;
  folder = fs::absolute(given, ignored).parent_path();
}

void SnapshotNames::check() const {
  const std::string file = given;
  std::error_code ignored;
  if (stem.empty() || printable(file) != file)
    throw InputError(quote(file) + " is not a file name");
  if (fs::is_directory(folder / given.filename(), ignored))
    throw InputError(quote(file) + " is a folder");
  if (!fs::is_directory(folder, ignored))
    throw InputError("the folder of " + quote(file) + " does not exist");
  if (extension == ".xdmf")
    throw InputError("name the HDF5 files, as in flow.h5; the list follows");
  if ((stem + extension).find(':') != std::string::npos)
    throw InputError("an XDMF list cannot name a file that has a colon");
}

fs::path SnapshotNames::of_step(std::int64_t step) const {
  return folder / fmt::format("{}_{:06}{}", stem, step, extension);
}

fs::path SnapshotNames::list() const { return folder / (stem + ".xdmf"); }

fs::path SnapshotNames::boxes_of_step(std::int64_t step) const {
  return folder / fmt::format("{}_{:06}.xdmf", stem, step);
}

std::optional<std::int64_t> SnapshotNames::step_of(const std::string& name) const {
  if (!name.starts_with(stem + "_")) return std::nullopt;
  std::int64_t step = -1;
  std::from_chars(name.data() + stem.size() + 1, name.data() + name.size(), step);
  return step >= 0 && of_step(step).filename() == name ? std::optional(step) : std::nullopt;
}

bool SnapshotNames::includes(const fs::path& other) const {
  std::error_code ignored;
  const auto step = step_of(fs::weakly_canonical(other, ignored).filename());
  return same_file(other, step ? of_step(*step) : list());
}

std::string SnapshotNames::shown(const fs::path& path) const {
  return given.parent_path() / path.filename();
}

}  // namespace onepass::detail::io
