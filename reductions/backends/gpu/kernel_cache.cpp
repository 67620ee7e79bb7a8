// A cached file holds a checksum of the rest, the whole key, and the code. It is written under a
// temporary name and then renamed, so no reader sees a part of one.

#include "reductions/backends/gpu/kernel_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "reductions/base/text.hpp"
#include "reductions/base/tuning.hpp"

namespace onepass::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kernel_suffix = ".onepass-kernel";

std::string heading(const std::string& key, std::string_view code) {
  return fmt::format("{:016x} {}\n{}", hash_of(code, hash_of(key)), key.size(), key);
}

/// Code that someone else could have written must not run.
std::string read_own_file(const fs::path& path, std::uintmax_t most_bytes) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return {};
  struct stat status {};
  const bool own = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                   status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
                   std::cmp_less_equal(status.st_size, most_bytes);
  std::string bytes(own ? status.st_size : 0, '\0');
  if (read(file, bytes.data(), bytes.size()) != std::ssize(bytes)) bytes.clear();
  close(file);
  return bytes;
}

}  // namespace

KernelCache KernelCache::of_user() {
  fs::path folder;
  if (const char* named = std::getenv("ONEPASS_CACHE")) {
    if (std::string_view(named) != "off") folder = named;
  } else if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches && *caches == '/') {
    folder = fs::path(caches) / "onepass";
  } else if (const char* home = std::getenv("HOME"); home && *home == '/') {
    folder = fs::path(home) / ".cache/onepass";
  }
  return {folder, tuning::cached_kernel_bytes};
}

fs::path KernelCache::path_of(const std::string& key) const {
  return folder_ / fmt::format("{:016x}{}", hash_of(key), kernel_suffix);
}

std::string KernelCache::find(const std::string& key) const {
  if (folder_.empty()) return {};
  const fs::path path = path_of(key);
  const std::string bytes = read_own_file(path, most_bytes_);
  std::string code = bytes.substr(std::min(heading(key, "").size(), bytes.size()));
  if (!bytes.starts_with(heading(key, code))) return {};
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return code;
}

void KernelCache::keep(const std::string& key, const std::string& code) const {
  const std::string bytes = heading(key, code) + code;
  rlimit size_limit{};  // To write past it would end the process with a signal.
  getrlimit(RLIMIT_FSIZE, &size_limit);
  if (folder_.empty() || bytes.size() > size_limit.rlim_cur) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  std::string draft = folder_ / fmt::format("XXXXXX{}", kernel_suffix);
  const int file = mkostemps(draft.data(), kernel_suffix.size(), O_CLOEXEC);
  if (file < 0) return;
  const bool written = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(file) != 0 || !written || std::rename(draft.c_str(), path_of(key).c_str()) != 0) {
    fs::remove(draft, ignored);
  }
  trim();
}

void KernelCache::trim() const {
  std::vector<std::tuple<std::time_t, long, off_t, fs::path>> kernels;
  std::error_code error;
  for (fs::directory_iterator next(folder_, error); next != end(next); next.increment(error)) {
    struct stat status {};
    if (next->path().extension() == kernel_suffix && lstat(next->path().c_str(), &status) == 0 &&
        status.st_uid == geteuid()) {
      kernels.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, *next);
    }
  }
  std::ranges::sort(kernels, std::greater{});
  std::uintmax_t total = 0;
  for (const auto& [seconds, nanoseconds, size, path] : kernels) {
    total += size;
    if (total > most_bytes_) fs::remove(path, error);
  }
}

}  // namespace onepass::detail
