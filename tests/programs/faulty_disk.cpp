// A disk that fails, for LD_PRELOAD. It affects files whose path contains FAULT_FILE.
//
// FAULT_ROOM    Bytes of such a file that fit. Later ones are dropped, and the call named by
//               FAULT_CALL (write, fsync or close) fails with ENOSPC.
// FAULT_SYNCED  A folder that gets a copy of the file, named by its inode, at each fsync.
// FAULT_KILL    The number of the fsync before which the process is killed.
// FAULT_STALL   A file. While it exists, an fsync waits.
// FAULT_HIDDEN  Paths that contain this are not found by stat, whatever FAULT_FILE is.

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <string>
#include <thread>

namespace {

namespace fs = std::filesystem;

std::atomic<bool> dropped = false;
std::atomic<long> syncs = 0;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

long number(const char* name) {
  return setting(name).empty() ? std::numeric_limits<long>::max() : std::stol(setting(name));
}

fs::path link_to(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

bool is_faulty(int fd) {
  std::error_code ignored;
  const std::string name = fs::read_symlink(link_to(fd), ignored).filename();
  return name.find(setting("FAULT_FILE")) != std::string::npos && !name.ends_with(".lock");
}

bool fails(const char* call) {
  if (!dropped || setting("FAULT_CALL") != call) return false;
  errno = ENOSPC;
  return true;
}

template <class Result, class... Arguments>
Result real(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// The names are set apart from the symbols, which the C library has already declared.
ssize_t faulty_pwrite(int fd, const void* bytes, size_t count, off_t at) __asm__("pwrite");
ssize_t faulty_pwrite64(int fd, const void* bytes, size_t count, off_t at) __asm__("pwrite64");
int faulty_ftruncate(int fd, off_t size) __asm__("ftruncate");
int faulty_ftruncate64(int fd, off_t size) __asm__("ftruncate64");
int faulty_fsync(int fd) __asm__("fsync");
int faulty_close(int fd) __asm__("close");
int faulty_stat(const char* path, struct stat* status) __asm__("stat");

ssize_t faulty_pwrite(int fd, const void* bytes, size_t count, off_t at) {
  const auto wanted = static_cast<long>(count);
  const long fits = is_faulty(fd) ? std::clamp(number("FAULT_ROOM") - at, 0L, wanted) : wanted;
  const auto written = real<ssize_t>("pwrite", fd, bytes, static_cast<size_t>(fits), at);
  if (fits == wanted) return written;
  dropped = true;
  return fails("write") ? -1 : wanted;
}

ssize_t faulty_pwrite64(int fd, const void* bytes, size_t count, off_t at) {
  return faulty_pwrite(fd, bytes, count, at);
}

int faulty_ftruncate(int fd, off_t size) {
  if (is_faulty(fd) && size > number("FAULT_ROOM")) {
    size = number("FAULT_ROOM");
    dropped = true;
    if (fails("write")) return -1;
  }
  return real<int>("ftruncate", fd, size);
}

int faulty_ftruncate64(int fd, off_t size) { return faulty_ftruncate(fd, size); }

int faulty_fsync(int fd) {
  if (!is_faulty(fd)) return 0;
  while (fs::exists(setting("FAULT_STALL")))
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  if (++syncs == number("FAULT_KILL")) static_cast<void>(std::raise(SIGKILL));
  struct stat status {};
  if (!setting("FAULT_SYNCED").empty() && fstat(fd, &status) == 0) {
    fs::copy_file(link_to(fd), fs::path(setting("FAULT_SYNCED")) / std::to_string(status.st_ino),
                  fs::copy_options::overwrite_existing);
  }
  return fails("fsync") ? -1 : 0;
}

int faulty_close(int fd) {
  const bool faulty = dropped && is_faulty(fd);
  const int status = real<int>("close", fd);
  return faulty && fails("close") ? -1 : status;
}

int faulty_stat(const char* path, struct stat* status) {
  const std::string hidden = setting("FAULT_HIDDEN");
  if (hidden.empty() || std::string(path).find(hidden) == std::string::npos)
    return real<int>("stat", path, status);
  errno = ENOENT;
  return -1;
}
