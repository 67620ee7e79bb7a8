#pragma once
// Writing files so that nothing is lost: one writer at a time, no overwriting, whole or not at all.

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

namespace onepass::detail {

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

/// Takes disk space for the next `bytes` of a file, or throws. HDF5 cannot recover from a failed
/// write, so this must be what fails.
void reserve_space(const Descriptor& file, std::uint64_t bytes);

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

  /// With links followed.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Where to build the next version of the file.
  [[nodiscard]] std::filesystem::path draft() const;
  /// Makes an empty draft, and throws unless the disk has room for `bytes` in it.
  void start_draft(std::uint64_t bytes) const;
  /// Puts the draft on disk, then in the file's place in one step.
  void publish_draft() const;
  /// Renames an existing run.h5 to the first free of run.1.h5, run.2.h5 and so on.
  void set_aside() const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace onepass::detail
