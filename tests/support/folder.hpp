#pragma once

#include <cstdlib>
#include <filesystem>
#include <set>

#include "onepass/collective.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {

/// A new folder that all ranks share. Making it and removing it are collective.
class SharedFolder {
 public:
  SharedFolder() {
    if (rank() == 0) path_ = mkdtemp(path_.data());
    broadcast(MPI_COMM_WORLD, path_);
  }
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;
  ~SharedFolder() {
    MPI_Barrier(MPI_COMM_WORLD);
    std::error_code ignored;
    if (rank() == 0) std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  /// Collective. The names in it, without those of locks.
  [[nodiscard]] std::set<std::string> names() const {
    MPI_Barrier(MPI_COMM_WORLD);
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      if (entry.path().extension() != ".lock") found.insert(entry.path().filename());
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return found;
  }

  /// Collective. Runs `work` on rank 0 while the others wait.
  static void change(const std::function<void()>& work) {
    MPI_Barrier(MPI_COMM_WORLD);
    together(MPI_COMM_WORLD, [&] {
      if (rank() == 0) work();
    });
  }

 private:
  std::string path_ = testing::TempDir() + "onepass_XXXXXX";
};

}  // namespace onepass::test
