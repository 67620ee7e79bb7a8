#include "reductions/runtime/cgroup.hpp"

#include <sys/stat.h>

#include <fstream>
#include <optional>
#include <sstream>
#include <string>

namespace onepass::detail {
namespace {

using Folder = std::filesystem::path;

bool in_comma_list(const std::string& list, const std::string& word) {
  return ("," + list + ",").find("," + word + ",") != std::string::npos;
}

/// The path of this process's cgroup for a controller. Version 2 has a single tree, which an empty
/// `controller` selects.
std::optional<Folder> own_group(const Folder& root, const std::string& controller) {
  std::ifstream table(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(table, id, ':') &&
                                           std::getline(table, controllers, ':') &&
                                           std::getline(table, group);) {
    if (in_comma_list(controllers, controller)) return group;
  }
  return std::nullopt;
}

/// The folders of this process's groups, from each mount point down.
std::vector<Folder> group_folders(const Folder& root, const std::string& controller) {
  std::vector<Folder> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream words(line);
    std::string skipped, top, mount_point, type, options;
    words >> skipped >> skipped >> skipped >> top >> mount_point;
    while (words >> skipped && skipped != "-") continue;
    words >> type >> skipped >> options;
    if (type != "cgroup2" && !(type == "cgroup" && in_comma_list(options, controller))) continue;
    const auto group = own_group(root, type == "cgroup2" ? "" : controller);
    if (!group) continue;
    // A container mounts only the part of the tree under `top`.
    const Folder below = group->lexically_relative(top);
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / Folder(mount_point).relative_path());
    for (const Folder& name : below) {
      if (name != ".") folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

/// Reads a number from a file. An absent file or the word "max" gives 0.
double number_in(const Folder& file, int position = 0) {
  std::ifstream words(file);
  double number = 0;
  for (int i = 0; i <= position; ++i) words >> number;
  return words ? number : 0;
}

/// A group sets no limit unless its amount is above 0.
std::vector<CgroupLimit> limits_of(const std::vector<Folder>& folders,
                                   double (*amount_in)(const Folder&)) {
  std::vector<CgroupLimit> limits;
  for (const Folder& folder : folders) {
    struct stat status {};
    const double amount = amount_in(folder);
    if (amount > 0 && stat(folder.c_str(), &status) == 0) limits.push_back({amount, status.st_ino});
  }
  return limits;
}

}  // namespace

std::vector<CgroupLimit> memory_limits(const Folder& root) {
  return limits_of(group_folders(root, "memory"), [](const Folder& folder) {
    const double bytes = number_in(folder / "memory.max");
    return bytes > 0 ? bytes : number_in(folder / "memory.limit_in_bytes");
  });
}

std::vector<CgroupLimit> cpu_limits(const Folder& root) {
  return limits_of(group_folders(root, "cpu"), [](const Folder& folder) {
    if (const double period = number_in(folder / "cpu.max", 1); period > 0)
      return number_in(folder / "cpu.max") / period;
    const double period = number_in(folder / "cpu.cfs_period_us");
    return period > 0 ? number_in(folder / "cpu.cfs_quota_us") / period : 0;
  });
}

}  // namespace onepass::detail
