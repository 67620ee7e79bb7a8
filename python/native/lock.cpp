#include "python/native/lock.hpp"

#include <omp.h>
#include <pthread.h>

#include <mutex>

namespace onepass::detail::python {
namespace {

std::mutex library_mutex;
thread_local bool holds_lock = false;
int fork_count = 0;

void lock_library() {
  library_mutex.lock();
  holds_lock = true;
  if (fork_count > 0) omp_set_num_threads(1);
}

void unlock_library() {
  holds_lock = false;
  library_mutex.unlock();
}

// The thread that holds the lock may itself fork, as MPI does to start a daemon.
void before_fork() {
  if (!holds_lock) library_mutex.lock();
}

void after_fork() {
  if (!holds_lock) library_mutex.unlock();
}

}  // namespace

LibraryLock::LibraryLock() { lock_library(); }
LibraryLock::~LibraryLock() { unlock_library(); }

// MPI_Finalize closes the services that are still open, and does so without the lock.
Callback::Pause::Pause() : held_lock(holds_lock) {
  if (held_lock) unlock_library();
}

Callback::Pause::~Pause() {
  if (held_lock) lock_library();
}

void prepare_for_forks() {
  pthread_atfork(before_fork, after_fork, [] {
    ++fork_count;
    after_fork();
  });
}

int forks() { return fork_count; }

}  // namespace onepass::detail::python
