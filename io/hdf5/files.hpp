#pragma once
// Safe ways to write a file: it has one writer at a time, never overwrites another run's file, and
// appears complete or not at all.

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

namespace onepass::detail {

/// Owns a POSIX file descriptor.
class Descriptor {
 public:
  /// Holds -1, with errno set, if open(2) fails.
  Descriptor(const std::filesystem::path& path, int flags);
  Descriptor() = default;
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_ = -1;
};

/// Throws Error with errno's description.
[[noreturn]] void throw_errno();

/// Takes disk space for `bytes` of a file from `first` on, or throws, so that a full disk is
/// usually known before anything is half written.
void reserve_space(const Descriptor& file, std::uint64_t first, std::uint64_t bytes);

/// Whether two paths name the same file, which need not exist yet.
bool same_file(const std::string& a, const std::string& b);

/// The sole right to write a file. It is a lock on NAME.lock, which no reader ever takes and which
/// the system drops if the process dies.
class Claim {
 public:
  /// Throws InputError if another run has the claim.
  explicit Claim(const std::string& name);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  static bool is_taken(const std::string& name);

  /// The file's absolute path, with links followed.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// This file exists as long as the claim does.
  [[nodiscard]] std::filesystem::path lock_file() const;
  /// Makes the draft, an empty file in which to build the next version, and returns its path.
  /// Throws unless the disk has room for `bytes` in it.
  std::filesystem::path start_draft(std::uint64_t bytes);
  /// Returns a path at which to create a draft that other machines will open too. It has never been
  /// used before, so none of them can take an older file for it, from its cache or its own disk.
  std::filesystem::path start_shared_draft();
  /// Puts the draft, which must be on disk, in the file's place in one step. A file there that was
  /// neither published nor adopted by this claim is set aside.
  void publish_draft();
  /// Lets a draft replace the file that is there now.
  void adopt();
  /// Whether the file last published is still there.
  [[nodiscard]] bool is_in_place() const;
  /// Renames an existing run.h5 to the first free of run.1.h5, run.2.h5 and so on, and says so.
  void set_aside() const;

 private:
  /// Also takes the lock again if its file was removed.
  void lock();
  /// The name of the draft, or of the folder that holds a shared one.
  [[nodiscard]] std::filesystem::path draft_place() const;
  /// Removes an earlier draft, and returns its place.
  std::filesystem::path clear_draft();

  std::string name_;
  std::filesystem::path path_;
  std::filesystem::path draft_;
  Descriptor lock_;
  Descriptor own_;  ///< Kept open, so that no other file can get its inode.
};

}  // namespace onepass::detail
