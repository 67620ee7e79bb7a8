#include "io/hdf5/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <string_view>

#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

constexpr int overwritten = -1;
constexpr std::uint64_t bytes_worth_writeback = std::uint64_t{16} << 20U;

/// By the signatures that the HDF5 format gives a header's first and later blocks.
bool is_object_header(std::span<const char> bytes) {
  const std::string_view text(bytes.data(), bytes.size());
  return text.starts_with("OHDR") || text.starts_with("OCHK");
}

}  // namespace

Storage::Storage(const std::filesystem::path& path, int flags) : name_(path), file_(path, flags) {
  if (file_.get() < 0) throw_errno();
}

void Storage::write_behind(std::size_t bytes) {
  queue_.emplace(bytes, [this](const Change& change) {
    notice_others();
    if (!make(change)) return false;
    start_writeback(change);
    return true;
  });
}

void Storage::wait() {
  if (queue_) queue_->wait();
}

std::int64_t Storage::read(std::uint64_t offset, std::span<char> bytes) {
  const auto paused = queue_ ? queue_->pause() : std::unique_lock<std::mutex>();
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count =
        pread(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return -1;
    done += std::max<ssize_t>(count, 0);
  }
  std::ranges::fill(bytes.subspan(done), 0);
  const auto overlay = [&](const auto& pieces) {
    for (const auto& piece : pieces) {
      const std::uint64_t first = std::max(offset, piece.offset);
      const std::uint64_t end = std::min(offset + bytes.size(), piece.offset + piece.bytes.size());
      if (first < end) {
        std::copy_n(&piece.bytes[first - piece.offset], end - first, &bytes[first - offset]);
      }
    }
  };
  if (paused) {
    overlay(queue_->changes());
    done = std::clamp(submitted_size_, offset, offset + bytes.size()) - offset;
  }
  overlay(held_);
  return static_cast<std::int64_t>(done);
}

bool Storage::make(const Change& change) {
  if (failure_ != 0) return false;
  const auto& [kind, offset, bytes] = change;
  if (kind == Change::Kind::resize && ftruncate(file_.get(), static_cast<off_t>(offset)) != 0) {
    failure_ = errno;
  }
  for (std::size_t done = 0; done < bytes.size() && failure_ == 0;) {
    const ssize_t count =
        pwrite(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) failure_ = errno;
    done += std::max<ssize_t>(count, 0);
  }
  if (kind == Change::Kind::sync) {
    // Some file systems report a lost write only when a descriptor is closed.
    const int copy = fcntl(file_.get(), F_DUPFD_CLOEXEC, 0);
    if ((copy >= 0 && close(copy) != 0 && errno != EINTR) ||
        (fsync(file_.get()) != 0 && errno != EINVAL)) {
      failure_ = errno;
    }
    releasing_ = false;
  }
  written_size_ = change.size_after(written_size_);
  return failure_ == 0;
}

void Storage::start_writeback(const Change& made) {
  unsynced_ = made.kind == Change::Kind::sync ? 0 : unsynced_ + made.bytes.size();
  if (unsynced_ < bytes_worth_writeback) return;
  unsynced_ = 0;
  // It is only a hint, and the next sync reports any failure.
  sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void Storage::submit(const Change& change) {
  submitted_size_ = change.size_after(submitted_size_);
  if (!queue_ || !queue_->push(change)) make(change);
}

void Storage::write(std::uint64_t offset, std::span<const char> bytes, bool is_metadata) {
  const bool hold = holding_ && is_metadata && is_object_header(bytes);
  if (!hold) submit({Change::Kind::write, offset, bytes});
  if (hold || (is_metadata && failure_ != 0)) {
    held_.push_back({offset, {bytes.begin(), bytes.end()}});
  }
}

std::uint64_t Storage::size_on_disk() const {
  struct stat status {};
  return fstat(file_.get(), &status) == 0 ? status.st_size : 0;
}

std::uint64_t Storage::size() const { return queue_ ? submitted_size_ : size_on_disk(); }

void Storage::resize(std::uint64_t size) { submit({Change::Kind::resize, size, {}}); }

void Storage::check() const {
  if (queue_ && queue_->is_inherited()) throw Error("it belongs to the parent of this process");
  if (failure_ == 0) return;
  if (failure_ == overwritten) throw Error("it was overwritten during the run");
  errno = failure_;
  throw_errno();
}

void Storage::notice_others() {
  // A disk that has dropped a write also leaves another size, but the sync then gives that cause.
  if (size_on_disk() != written_size_ && make({Change::Kind::sync, 0, {}})) failure_ = overwritten;
}

void Storage::check_size() {
  if (!queue_ || queue_->is_idle()) notice_others();  // Otherwise its thread does so.
  check();
}

void Storage::abandon() {
  wait();
  if (failure_ == 0) failure_ = ECANCELED;
}

void Storage::release_headers() {
  holding_ = false;
  releasing_ = true;
  submit({Change::Kind::sync, 0, {}});
  for (const Piece& piece : held_) submit({Change::Kind::write, piece.offset, piece.bytes});
  if (failure_ == 0) held_.clear();
  if (queue_) queue_->start();
}

void Storage::sync() {
  submit({Change::Kind::sync, 0, {}});
  wait();
  check();
}

void Storage::move_to(const std::filesystem::path& path) {
  wait();
  check();
  std::filesystem::copy_file("/proc/self/fd/" + std::to_string(file_.get()), path,
                             std::filesystem::copy_options::overwrite_existing);
  Descriptor copy(path, O_RDWR);
  if (copy.get() < 0) throw_errno();
  file_ = std::move(copy);
  sync();
}

void Storage::finish() {
  wait();
  struct stat status {};
  if (fstat(file_.get(), &status) == 0) resize(status.st_size);
  sync();
}

}  // namespace onepass::detail
