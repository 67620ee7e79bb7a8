#include "python/native/lock.hpp"

#include <omp.h>
#include <pthread.h>
#include <pybind11/pybind11.h>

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

/// Calls a function, if there is one, at the end of a scope.
struct AtExit {
  void (*function)();
  ~AtExit() {
    if (function != nullptr) function();
  }
};

// The thread that holds the lock may itself fork, as MPI does to start a daemon.
void before_fork() {
  if (!holds_lock) library_mutex.lock();
}

void after_fork() {
  if (!holds_lock) library_mutex.unlock();
}

}  // namespace

void with_library(const std::function<void()>& work) {
  const pybind11::gil_scoped_release no_gil;
  lock_library();
  const AtExit unlock{unlock_library};
  work();
}

void with_gil(const std::function<void()>& work) {
  // MPI_Finalize closes the services that are still open, and does so without the lock.
  const AtExit lock_again{holds_lock ? lock_library : nullptr};
  if (holds_lock) unlock_library();
  const pybind11::gil_scoped_acquire gil;
  work();
}

void prepare_for_forks() {
  pthread_atfork(before_fork, after_fork, [] {
    ++fork_count;
    after_fork();
  });
}

int forks() { return fork_count; }

}  // namespace onepass::detail::python
