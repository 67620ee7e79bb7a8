#include "io/hdf5/write_queue.hpp"

#include <pthread.h>

#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

namespace onepass::detail {
namespace {

/// A larger write is cut into pieces, so that any write fits.
constexpr std::size_t piece_bytes = std::size_t{1} << 20U;
constexpr std::size_t bytes_worth_a_copy = std::size_t{1} << 14U;
/// Either this many changes, or one of this many bytes, are worth a thread.
constexpr std::size_t changes_worth_a_thread = 64;
constexpr std::size_t bytes_worth_a_thread = std::size_t{1} << 18U;
/// Each read of the file looks through all changes.
constexpr std::size_t most_changes = 2048;

int forks_so_far() {
  static int count = 0;
  [[maybe_unused]] static const int status = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

}  // namespace

WriteQueue::WriteQueue(std::size_t capacity, std::function<bool(const Change&)> make)
    : make_(std::move(make)),
      capacity_(capacity),
      ring_(std::make_unique_for_overwrite<char[]>(capacity)),
      forks_at_birth_(forks_so_far()) {}

bool WriteQueue::is_inherited() const { return forks_so_far() != forks_at_birth_; }

std::unique_lock<std::mutex> WriteQueue::pause() { return is_inherited() ? Lock() : Lock(mutex_); }

bool WriteQueue::is_idle() {
  const Lock lock = pause();
  return lock && !working_;
}

char* WriteQueue::room_for(std::size_t bytes) const {
  char* const ring = ring_.get();
  if (changes_.empty()) return ring;
  if (changes_.size() == most_changes) return nullptr;
  const std::size_t first = changes_.front().bytes.data() - ring;
  const std::size_t end = std::to_address(changes_.back().bytes.end()) - ring;
  // The end never quite reaches the first byte from below, so a full ring does not look empty.
  if (end < first) return end + bytes < first ? ring + end : nullptr;
  if (end + bytes <= capacity_) return ring + end;
  return bytes < first ? ring : nullptr;
}

bool WriteQueue::push(Change change) {
  Lock lock = pause();
  if (!lock) return true;
  const bool is_small =
      change.kind != Change::Kind::sync && change.bytes.size() < bytes_worth_a_copy;
  if (is_small && changes_.empty()) return false;
  do {
    const std::span piece = change.bytes.first(std::min(change.bytes.size(), piece_bytes));
    while (!failed_ && room_for(piece.size()) == nullptr) {
      start(lock);
      if (working_) progress_.wait(lock);
    }
    if (failed_) break;
    char* const room = room_for(piece.size());
    lock.unlock();
    // GCC 12 makes a slower loop of std::ranges::copy. A change without bytes has a null pointer.
    if (!piece.empty()) std::memcpy(room, piece.data(), piece.size());
    lock.lock();
    changes_.push_back({change.kind, change.offset, {room, piece.size()}});
    if (changes_.size() >= changes_worth_a_thread || piece.size() >= bytes_worth_a_thread) {
      start(lock);
    }
    change.offset += piece.size();
    change.bytes = change.bytes.subspan(piece.size());
  } while (!change.bytes.empty());
  return true;
}

void WriteQueue::start() {
  if (Lock lock = pause()) start(lock);
}

void WriteQueue::start(Lock& lock) {
  if (failed_ || std::exchange(working_, true)) return;
  try {
    // A forked process could not join the thread, so wait() watches `working_` instead.
    std::thread([this] {
      Lock own(mutex_);
      work(own);
    }).detach();
  } catch (const std::system_error&) {
    work(lock);
  }
}

void WriteQueue::wait() {
  Lock lock = pause();
  if (!lock) return;
  progress_.wait(lock, [&] { return !working_; });
  work(lock);
}

void WriteQueue::work(Lock& lock) {
  while (!changes_.empty() && !failed_) {
    const Change change = changes_.front();
    lock.unlock();
    const bool made = make_(change);
    lock.lock();
    failed_ = !made;
    if (made) changes_.pop_front();
    progress_.notify_all();
  }
  working_ = false;
  progress_.notify_all();
}

}  // namespace onepass::detail
