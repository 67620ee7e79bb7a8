#include "io/hdf5/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"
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

bool is_at(const Descriptor& file, const fs::path& path) {
  struct stat held {};
  struct stat named {};
  return fstat(file.get(), &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void sync_folder(const fs::path& path) {
  const Descriptor folder(path, O_RDONLY);
  if (folder.get() >= 0 && fsync(folder.get()) != 0 && errno != EINVAL) throw_errno();
}

}  // namespace

Descriptor::Descriptor(const fs::path& path, int flags)
    : fd_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

void throw_errno() { throw Error(std::generic_category().message(errno)); }

void reserve_space(const Descriptor& file, std::uint64_t first, std::uint64_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0) throw_errno();
  if (first + bytes > limit.rlim_cur) {
    errno = EFBIG;
    throw_errno();
  }
  // A file system that cannot reserve gives some other error, and is trusted.
  if (fallocate(file.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(first),
                static_cast<off_t>(bytes)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    throw_errno();
  }
}

bool same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return a == b;
  std::error_code ignored;
  return resolved(a) == resolved(b) || fs::equivalent(a, b, ignored);
}

Claim::Claim(const std::string& name) : name_(name), path_(resolved(name)) {
  std::error_code ignored;
  if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
    throw InputError(quote(name) + " is not a regular file");
  }
  try {
    lock();
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot write {}: {}", quote(name), error.what()));
  }
}

void Claim::lock() {
  // The last holder may unlink the file between this open and this lock; then try again.
  while (!is_at(lock_, lock_path(path_))) {
    Descriptor file(lock_path(path_), O_RDWR | O_CREAT);
    if (file.get() < 0) throw_errno();
    flock lock = whole_file();
    if (fcntl(file.get(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
      throw InputError(quote(name_) + " is being written by another run");
    }
    lock_ = std::move(file);
  }
}

Claim::~Claim() {
  if (!is_at(lock_, lock_path(path_))) return;  // Whatever has these names now is another run's.
  std::error_code ignored;
  fs::remove_all(draft_place(), ignored);
  if (fs::is_empty(lock_path(path_), ignored)) fs::remove(lock_path(path_), ignored);
}

bool Claim::is_taken(const std::string& name) {
  const Descriptor file(lock_path(resolved(name)), O_RDONLY);
  flock lock = whole_file();
  return file.get() >= 0 && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

fs::path Claim::lock_file() const { return lock_path(path_); }

fs::path Claim::draft_place() const { return path_.string() + ".onepass-draft"; }

fs::path Claim::clear_draft() {
  lock();
  fs::remove_all(draft_place());
  return draft_place();
}

fs::path Claim::start_draft(std::uint64_t bytes) {
  draft_ = clear_draft();
  const Descriptor file(draft_, O_WRONLY | O_CREAT | O_EXCL);
  if (file.get() < 0) throw_errno();
  reserve_space(file, 0, bytes);
  return draft_;
}

fs::path Claim::start_shared_draft() {
  const fs::path folder = clear_draft();
  if (mkdir(folder.c_str(), 0777) != 0) throw_errno();
  draft_ = folder / fmt::format("{:08x}.{}", std::random_device()(), path_.filename().string());
  return draft_;
}

void Claim::publish_draft() {
  lock();
  if (!is_in_place() && fs::exists(draft_)) set_aside();
  own_ = {};  // NFS would keep a replaced file that is still open.
  if (rename(draft_.c_str(), path_.c_str()) != 0) throw_errno();
  if (draft_ != draft_place()) rmdir(draft_place().c_str());
  adopt();
  sync_folder(path_.parent_path());
}

void Claim::adopt() { own_ = Descriptor(path_, O_RDONLY); }

bool Claim::is_in_place() const { return is_at(own_, path_); }

void Claim::set_aside() const {
  if (!fs::exists(path_)) return;
  for (int number = 1;; ++number) {
    const fs::path free = path_.parent_path() / fmt::format("{}.{}{}", path_.stem().string(),
                                                            number, path_.extension().string());
    if (fs::exists(fs::symlink_status(free)) || is_taken(free)) continue;
    if (rename(path_.c_str(), free.c_str()) != 0) throw_errno();
    const bool linked = fs::path(name_).filename() != path_.filename();
    notice(fmt::format("renamed '{}', which was in the way, to '{}'",
                       printable(linked ? path_.string() : name_),
                       printable(free.filename().string())));
    return;
  }
}

}  // namespace onepass::detail
