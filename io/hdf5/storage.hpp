#pragma once
// The file under our HDF5 driver. It hides write errors from HDF5, and controls the order of
// writes.
//
// HDF5 cannot recover from a failed write or close: it goes on to write what points at the lost
// bytes, and crashes at exit. So HDF5 is never told. After a failure the file stays as it was, as
// if the process had been killed there, and check() reports the cause.

#include <cstdint>
#include <filesystem>
#include <future>
#include <span>
#include <vector>

#include "io/hdf5/files.hpp"

namespace onepass::detail {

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

  /// Waits for release_headers(), and throws the first failure so far.
  void check();
  /// Whether another program has changed the file's size. The file must have begun empty.
  [[nodiscard]] bool changed_by_others() const { return size() != written_size_; }
  /// Whether check() would wait.
  [[nodiscard]] bool busy() const;
  /// Writes nothing from now on.
  void abandon();
  void reserve(std::uint64_t bytes) { reserve_space(file_, bytes); }
  /// Keeps HDF5's object headers, which give the datasets' lengths, out of the file for now.
  void hold_headers();
  /// Returns at once. Another thread puts all else on disk, and only then writes those headers.
  void release_headers();
  void sync();
  /// Copies the file, even if it was removed, and goes on in the copy, which it syncs.
  void move_to(const std::filesystem::path& path);
  /// Once HDF5 has closed the file: gives back what was reserved and not used, and syncs.
  void finish();

  /// Lets HDF5 open a file that is shorter than it says. Values past the end still fail to read.
  bool may_be_short = false;

 private:
  struct Piece {
    std::uint64_t offset;
    std::vector<char> bytes;
  };

  void wait();
  void put(std::uint64_t offset, std::span<const char> bytes);
  void put_on_disk();

  std::string name_;
  Descriptor file_;
  int failure_ = 0;  ///< An errno.
  std::uint64_t written_size_ = 0;
  bool holding_ = false;
  std::vector<Piece> held_;    ///< Metadata not yet written, which HDF5 may read back.
  std::future<void> release_;  ///< Last, so that it ends before what it uses is destroyed.
};

}  // namespace onepass::detail
