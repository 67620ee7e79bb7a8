#pragma once
// Compiled kernels on disk. Any number of processes may share a folder, and no call fails: whatever
// is missing, damaged, unwritable or another user's only costs a compile.

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

namespace onepass::detail {

class KernelCache {
 public:
  /// With an empty path it keeps nothing.
  KernelCache(std::filesystem::path folder, std::uintmax_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}
  /// In the folder that ONEPASS_CACHE names, or none if that is empty or "off". By default it is
  /// onepass/ in the user's cache folder.
  static KernelCache of_user();

  /// The cached code, or nothing. The key must hold everything that affects the code.
  [[nodiscard]] std::string find(const std::string& key) const;
  /// Adds code. If the folder then exceeds `most_bytes`, the least recently used kernels are
  /// removed.
  void keep(const std::string& key, const std::string& code) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace onepass::detail
