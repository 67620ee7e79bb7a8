#include "io/hdf5/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

namespace onepass::detail {
namespace {

/// By the signatures that the HDF5 format gives a header's first and later blocks.
bool is_object_header(std::span<const char> bytes) {
  const std::string_view text(bytes.data(), bytes.size());
  return text.starts_with("OHDR") || text.starts_with("OCHK");
}

}  // namespace

Storage::Storage(const std::filesystem::path& path, int flags) : name_(path), file_(path, flags) {
  if (file_.get() < 0) throw_errno();
}

void Storage::wait() {
  if (release_.valid()) release_.get();
}

bool Storage::busy() const {
  return release_.valid() &&
         release_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
}

std::int64_t Storage::read(std::uint64_t offset, std::span<char> bytes) {
  wait();
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count =
        pread(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return -1;
    done += std::max<ssize_t>(count, 0);
  }
  std::ranges::fill(bytes.subspan(done), 0);
  for (const Piece& piece : held_) {
    const std::uint64_t first = std::max(offset, piece.offset);
    const std::uint64_t end = std::min(offset + bytes.size(), piece.offset + piece.bytes.size());
    if (first < end) {
      std::copy_n(&piece.bytes[first - piece.offset], end - first, &bytes[first - offset]);
    }
  }
  return static_cast<std::int64_t>(done);
}

void Storage::put(std::uint64_t offset, std::span<const char> bytes) {
  for (std::size_t done = 0; done < bytes.size() && failure_ == 0;) {
    const ssize_t count =
        pwrite(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) failure_ = errno;
    done += std::max<ssize_t>(count, 0);
  }
  written_size_ = std::max<std::uint64_t>(written_size_, offset + bytes.size());
}

void Storage::write(std::uint64_t offset, std::span<const char> bytes, bool is_metadata) {
  wait();
  const bool hold = holding_ && is_metadata && is_object_header(bytes);
  if (!hold) put(offset, bytes);
  if (hold || (is_metadata && failure_ != 0)) {
    held_.push_back({offset, {bytes.begin(), bytes.end()}});
  }
}

std::uint64_t Storage::size() const {
  struct stat status {};
  return fstat(file_.get(), &status) == 0 ? status.st_size : 0;
}

void Storage::resize(std::uint64_t size) {
  wait();
  if (failure_ == 0 && ftruncate(file_.get(), static_cast<off_t>(size)) != 0) failure_ = errno;
  written_size_ = size;
}

void Storage::check() {
  wait();
  if (failure_ == 0) return;
  errno = failure_;
  throw_errno();
}

void Storage::abandon() {
  wait();
  if (failure_ == 0) failure_ = ECANCELED;
}

void Storage::put_on_disk() {
  if (failure_ != 0) return;
  // Some file systems report a lost write only when a descriptor is closed.
  const int copy = fcntl(file_.get(), F_DUPFD_CLOEXEC, 0);
  if ((copy >= 0 && close(copy) != 0 && errno != EINTR) ||
      (fsync(file_.get()) != 0 && errno != EINVAL)) {
    failure_ = errno;
  }
}

void Storage::hold_headers() {
  wait();
  holding_ = true;
}

void Storage::release_headers() {
  holding_ = false;
  release_ = std::async(std::launch::async | std::launch::deferred, [this] {
    put_on_disk();
    for (const Piece& piece : held_) put(piece.offset, piece.bytes);
    if (failure_ == 0) held_.clear();
  });
}

void Storage::sync() {
  wait();
  put_on_disk();
  check();
}

void Storage::move_to(const std::filesystem::path& path) {
  check();
  std::filesystem::copy_file("/proc/self/fd/" + std::to_string(file_.get()), path,
                             std::filesystem::copy_options::overwrite_existing);
  Descriptor copy(path, O_RDWR);
  if (copy.get() < 0) throw_errno();
  file_ = std::move(copy);
  sync();
}

void Storage::finish() {
  struct stat status {};
  if (fstat(file_.get(), &status) == 0) resize(status.st_size);
  sync();
}

}  // namespace onepass::detail
