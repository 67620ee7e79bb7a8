#include "io/yaml/file_watch.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <utility>

namespace onepass::detail {
namespace {

/// An editor may write a file in several parts, or remove it first.
constexpr std::chrono::milliseconds time_to_settle(200);
/// The pause between two looks is this many times as long as a look, which a shared file system may
/// make slow.
constexpr int pause_for_a_look = 500;
constexpr std::chrono::seconds longest_pause(5);

std::array<std::int64_t, 3> marks_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  return {static_cast<std::int64_t>(status.st_ino), status.st_size,
          status.st_ctim.tv_sec * std::nano::den + status.st_ctim.tv_nsec};
}

}  // namespace

void FileWatch::note(const std::string& path) {
  known_[std::filesystem::absolute(path)] = marks_of(path);
}

FileWatch::Marks FileWatch::look() const {
  Marks found = known_;
  for (auto& [path, marks] : found) marks = marks_of(path);
  return found;
}

bool FileWatch::has_changed() {
  const Steady::time_point start = Steady::now();
  if (start < next_look_) return false;
  const auto is_unchanged = [](const auto& file) { return marks_of(file.first) == file.second; };
  const bool is_same = std::ranges::all_of(known_, is_unchanged);
  next_look_ =
      start + std::min<Steady::duration>(pause_for_a_look * (Steady::now() - start), longest_pause);
  if (is_same && start < repeat_at_) return false;
  repeat_at_ = Steady::time_point::max();
  has_repeated_ = is_same;
  if (is_same) return true;
  if (Marks found = look(); found != seen_) {
    seen_ = std::move(found);
    seen_since_ = start;
  }
  // The files' own times spare a run with slow steps from waiting for a second look.
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto is_old = [&](const auto& file) {
    const auto& before = known_.at(file.first);
    // While a file is being cut short, it may show its new size with its old time.
    return file.second == before ||
           (file.second[2] > before[2] &&
            now - std::chrono::nanoseconds(file.second[2]) >= time_to_settle);
  };
  if (start - seen_since_ < time_to_settle && !std::ranges::all_of(seen_, is_old)) return false;
  known_ = seen_;
  return true;
}

}  // namespace onepass::detail
