#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace onepass::detail {

/// Notices when files have been saved, from their sizes and times.
class FileWatch {
 public:
  /// Adds a file that is about to be read. Later changes count from now.
  void note(const std::string& path);
  /// True once for each change, when the files have been left alone for a moment. It takes next to
  /// no time, since it looks at them only now and then.
  bool has_changed();
  /// Whether the files are still as has_changed() last reported them.
  [[nodiscard]] bool is_settled() const { return look() == known_; }
  /// Has the last change reported once more, unless another comes first.
  void repeat_after(std::chrono::seconds wait) { repeat_at_ = Steady::now() + wait; }
  /// Whether the last report was such a repeat.
  [[nodiscard]] bool has_repeated() const { return has_repeated_; }

 private:
  using Steady = std::chrono::steady_clock;
  /// The inode, the size and the time of the last change in nanoseconds, or zeros for no file.
  using Marks = std::map<std::string, std::array<std::int64_t, 3>>;

  [[nodiscard]] Marks look() const;

  Marks known_;
  Marks seen_;
  Steady::time_point seen_since_;
  Steady::time_point next_look_;
  Steady::time_point repeat_at_ = Steady::time_point::max();
  bool has_repeated_ = false;
};

}  // namespace onepass::detail
