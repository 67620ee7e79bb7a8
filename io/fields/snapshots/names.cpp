#include "io/fields/snapshots/names.hpp"

#include <fmt/core.h>

#include <charconv>

namespace onepass::detail::io {

namespace fs = std::filesystem;

SnapshotNames::SnapshotNames(const fs::path& file)
    : folder(file.parent_path()), stem(file.stem()), extension(file.extension()) {}

fs::path SnapshotNames::of_step(std::int64_t step) const {
  return folder / fmt::format("{}_{:06}{}", stem, step, extension);
}

fs::path SnapshotNames::list() const { return folder / (stem + ".xdmf"); }

std::optional<std::int64_t> SnapshotNames::step_of(const std::string& name) const {
  if (!name.starts_with(stem + "_")) return std::nullopt;
  std::int64_t step = -1;
  std::from_chars(name.data() + stem.size() + 1, name.data() + name.size(), step);
  return step >= 0 && of_step(step).filename() == name ? std::optional(step) : std::nullopt;
}

}  // namespace onepass::detail::io
