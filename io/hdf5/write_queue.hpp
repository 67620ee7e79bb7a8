#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

namespace onepass::detail {

/// One change to a file.
struct Change {
  enum class Kind { write, resize, sync };

  Kind kind;
  std::uint64_t offset;  ///< Where a write begins, or the new size.
  std::span<const char> bytes;

  [[nodiscard]] std::uint64_t size_after(std::uint64_t before) const {
    return kind == Kind::resize ? offset : std::max<std::uint64_t>(before, offset + bytes.size());
  }
};

/// Keeps copies of changes, and has another thread make them in order. That thread lives only while
/// there is work, and never calls HDF5. In a forked process the queue does nothing, since the file
/// is the parent's.
class WriteQueue {
 public:
  /// `capacity` must be 2 MiB at least. Once `make` returns false, the queue stays as it is.
  WriteQueue(std::size_t capacity, std::function<bool(const Change&)> make);
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  ~WriteQueue() { wait(); }

  /// Waits only if the queue is full. The last few changes may stay until start() or wait().
  /// Returns false if the caller should make the change itself: it is small, and none precedes it.
  [[nodiscard]] bool push(Change change);
  void start();
  void wait();
  [[nodiscard]] bool is_idle();
  [[nodiscard]] bool is_inherited() const;

  /// While this lock is held, no change leaves the queue. In a forked process it is empty.
  [[nodiscard]] std::unique_lock<std::mutex> pause();
  /// The changes that may not have been made yet, oldest first. It needs pause().
  [[nodiscard]] const std::deque<Change>& changes() const { return changes_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Where the ring has room for so many bytes, or null.
  [[nodiscard]] char* room_for(std::size_t bytes) const;
  void start(Lock& lock);
  void work(Lock& lock);

  std::function<bool(const Change&)> make_;
  std::size_t capacity_;
  /// A ring with the changes' bytes. An empty queue goes back to its start, so that few of its
  /// pages are ever touched if the disk keeps up.
  std::unique_ptr<char[]> ring_;
  int forks_at_birth_;
  std::mutex mutex_;
  std::condition_variable progress_;
  std::deque<Change> changes_;
  bool working_ = false;
  bool failed_ = false;
};

}  // namespace onepass::detail
