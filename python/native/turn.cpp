#include "python/native/turn.hpp"

#include <omp.h>
#include <pthread.h>

#include <mutex>

namespace onepass::detail::python {
namespace {

std::mutex turn_mutex;
thread_local bool has_turn = false;
int fork_count = 0;

void take_turn() {
  turn_mutex.lock();
  has_turn = true;
  if (fork_count > 0) omp_set_num_threads(1);
}

void end_turn() {
  has_turn = false;
  turn_mutex.unlock();
}

// The thread whose turn it is may itself fork, as MPI does to start a daemon.
void before_fork() {
  if (!has_turn) turn_mutex.lock();
}

void after_fork() {
  if (!has_turn) turn_mutex.unlock();
}

}  // namespace

Turn::Turn() { take_turn(); }
Turn::~Turn() { end_turn(); }

// MPI_Finalize closes the services that are still open, and takes no turn for that.
Callback::Pause::Pause() : had_turn(has_turn) {
  if (had_turn) end_turn();
}

Callback::Pause::~Pause() {
  if (had_turn) take_turn();
}

void prepare_for_forks() {
  pthread_atfork(before_fork, after_fork, [] {
    ++fork_count;
    after_fork();
  });
}

int forks() { return fork_count; }

}  // namespace onepass::detail::python
