#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace onepass::detail::io {

/// The file names that "flow.h5" stands for: flow_000100.h5 for step 100, and the list flow.xdmf.
/// Paths are absolute, so the host may change its working folder.
struct SnapshotNames {
  explicit SnapshotNames(const std::string& file);

  /// Throws InputError unless snapshots can have these names.
  void check() const;

  [[nodiscard]] std::filesystem::path of_step(std::int64_t step) const;
  [[nodiscard]] std::filesystem::path list() const;
  /// On a refined grid each snapshot has a list of its boxes, such as flow_000100.xdmf.
  [[nodiscard]] std::filesystem::path boxes_of_step(std::int64_t step) const;
  /// The step in a file name that has no folder, or nothing if it is not one of these names.
  [[nodiscard]] std::optional<std::int64_t> step_of(const std::string& name) const;
  /// Whether a path is that of the list or of some step.
  [[nodiscard]] bool includes(const std::filesystem::path& other) const;
  /// One of these paths, with its folder as the user gave it.
  [[nodiscard]] std::string shown(const std::filesystem::path& path) const;

  std::filesystem::path given;
  std::filesystem::path folder;
  std::string stem;
  std::string extension;
};

}  // namespace onepass::detail::io
