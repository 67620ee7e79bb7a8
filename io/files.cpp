#include "io/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const std::string& name) {
  std::error_code error;
  const fs::path path = fs::weakly_canonical(fs::absolute(name), error);
  return error ? fs::path(name) : path;
}

fs::path lock_path(const fs::path& path) { return path.string() + ".lock"; }

flock whole_file() {
  flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

void sync(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  if (file.get() >= 0 && fsync(file.get()) != 0 && errno != EINVAL) throw_errno();
}

}  // namespace

Descriptor::Descriptor(const fs::path& path, int flags)
    : fd_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

void throw_errno() { throw Error(std::generic_category().message(errno)); }

void reserve_space(const Descriptor& file, std::uint64_t bytes) {
  struct stat status {};
  rlimit limit{};
  if (fstat(file.get(), &status) != 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0) throw_errno();
  if (status.st_size + bytes > limit.rlim_cur) {
    errno = EFBIG;
    throw_errno();
  }
  // A file system that cannot reserve gives some other error, and is trusted.
  if (fallocate(file.get(), FALLOC_FL_KEEP_SIZE, status.st_size, static_cast<off_t>(bytes)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    throw_errno();
  }
}

Claim::Claim(const std::string& name) : path_(resolved(name)) {
  std::error_code ignored;
  if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
    throw InputError(quote(name) + " is not a regular file");
  }
  // The last holder may unlink the file between this open and this lock; then try again.
  struct stat status {};
  while (status.st_nlink == 0) {
    lock_ = Descriptor(lock_path(path_), O_RDWR | O_CREAT);
    if (lock_.get() < 0) {
      const std::string cause = std::generic_category().message(errno);
      throw Error(fmt::format("cannot write {}: {}", quote(name), cause));
    }
    flock lock = whole_file();
    if (fcntl(lock_.get(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
      throw InputError(quote(name) + " is being written by another run");
    }
    if (fstat(lock_.get(), &status) != 0) throw_errno();
  }
}

Claim::~Claim() {
  std::error_code ignored;
  fs::remove(draft(), ignored);
  fs::remove(lock_path(path_), ignored);
}

bool Claim::is_taken(const std::string& name) {
  const Descriptor file(lock_path(resolved(name)), O_RDONLY);
  flock lock = whole_file();
  return file.get() >= 0 && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

fs::path Claim::draft() const { return path_.string() + ".onepass-draft"; }

void Claim::start_draft(std::uint64_t bytes) const {
  fs::remove(draft());
  const Descriptor file(draft(), O_WRONLY | O_CREAT | O_EXCL);
  if (file.get() < 0) throw_errno();
  reserve_space(file, bytes);
}

void Claim::publish_draft() const {
  sync(draft());
  if (rename(draft().c_str(), path_.c_str()) != 0) throw_errno();
  sync(path_.parent_path());
}

void Claim::set_aside() const {
  if (!fs::exists(path_)) return;
  for (int number = 1;; ++number) {
    const fs::path free = path_.parent_path() / fmt::format("{}.{}{}", path_.stem().string(),
                                                            number, path_.extension().string());
    if (fs::exists(fs::symlink_status(free)) || is_taken(free)) continue;
    if (rename(path_.c_str(), free.c_str()) != 0) throw_errno();
    return;
  }
}

}  // namespace onepass::detail
