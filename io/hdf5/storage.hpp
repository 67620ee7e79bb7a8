#pragma once
// The file under our HDF5 driver. It hides write errors from HDF5, and controls the order of
// writes.
//
// HDF5 cannot recover from a failed write or close: it goes on to write what points at the lost
// bytes, and crashes at exit. So HDF5 is never told. After a failure the file stays as it was, as
// if the process had been killed there, and check() reports the cause.

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "io/hdf5/files.hpp"
#include "io/hdf5/write_queue.hpp"

namespace onepass::detail {

/// What a disk or a network file system writes as one.
inline constexpr std::uint64_t page_bytes = 4096;

/// An open file. It must outlive the HDF5 handles that use it.
class Storage {
 public:
  /// Throws Error if open(2) fails.
  Storage(const std::filesystem::path& path, int flags);

  [[nodiscard]] const std::string& name() const { return name_; }

  // Called by the HDF5 driver. None of these throws.

  /// Returns how many bytes were in the file, and zeroes the rest. A failure returns -1 with errno.
  std::int64_t read(std::uint64_t offset, std::span<char> bytes);
  void write(std::uint64_t offset, std::span<const char> bytes, bool is_metadata);
  void resize(std::uint64_t size);
  [[nodiscard]] std::uint64_t size() const;

  // Called by the code that owns the file.

  /// From now on, slow changes wait in a queue of this many bytes, and another thread makes them.
  /// The file must still be empty.
  void write_behind(std::size_t bytes);
  /// Waits until the queue is empty.
  void wait();
  /// Throws the first failure so far. It does not wait for the queue.
  void check() const;
  /// The same, but it first looks whether another program has changed the file's size.
  void check_size();
  /// Whether the last release_headers() has yet to put the file on disk.
  [[nodiscard]] bool busy() const { return releasing_; }
  /// Writes nothing from now on.
  void abandon();
  void reserve(std::uint64_t bytes) { reserve_space(file_, size(), bytes); }
  /// Keeps HDF5's object headers, which give the datasets' lengths, out of the file for now.
  void hold_headers() { holding_ = true; }
  /// Puts all else on disk, and only then writes those headers. It does not wait for the queue.
  void release_headers();
  void sync();
  /// Copies the file, even if it was removed, and goes on in the copy, which it syncs.
  void move_to(const std::filesystem::path& path);
  /// Once HDF5 has closed the file: gives back what was reserved and not used, and syncs.
  void finish();

  /// Lets HDF5 open a file that is shorter than it says. Values past the end still fail to read.
  bool may_be_short = false;
  /// Says that other machines will write the datasets' values. Each may write back a whole page, so
  /// values that fill more than one page get their pages to themselves.
  bool is_shared = false;

 private:
  struct Piece {
    std::uint64_t offset;
    std::vector<char> bytes;
  };

  [[nodiscard]] std::uint64_t size_on_disk() const;
  void submit(const Change& change);
  /// Makes the system calls, and returns whether all have succeeded so far.
  bool make(const Change& change);
  /// Has the disk begin on what was written. Otherwise it would idle until the next sync, and the
  /// queue would fill during that.
  void start_writeback(const Change& made);
  void notice_others();

  std::string name_;
  Descriptor file_;
  std::atomic<int> failure_ = 0;  ///< An errno, or `overwritten`.
  std::atomic<bool> releasing_ = false;
  std::uint64_t submitted_size_ = 0;  ///< The size once the queue is empty.
  std::uint64_t written_size_ = 0;
  std::uint64_t unsynced_ = 0;  ///< The bytes that the queue has written since the disk was told.
  bool holding_ = false;
  std::vector<Piece> held_;          ///< Metadata not yet submitted, which HDF5 may read back.
  std::optional<WriteQueue> queue_;  ///< Last, so that it ends before what it uses is destroyed.
};

}  // namespace onepass::detail
