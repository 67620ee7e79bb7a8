#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace onepass::detail::io {

/// The file names that "flow.h5" stands for: flow_000100.h5 for step 100, and the list flow.xdmf.
struct SnapshotNames {
  explicit SnapshotNames(const std::filesystem::path& file);

  [[nodiscard]] std::filesystem::path of_step(std::int64_t step) const;
  [[nodiscard]] std::filesystem::path list() const;
  /// The step in a file name that has no folder, or nothing if it is not one of these names.
  [[nodiscard]] std::optional<std::int64_t> step_of(const std::string& name) const;

  std::filesystem::path folder;
  std::string stem;
  std::string extension;
};

}  // namespace onepass::detail::io
