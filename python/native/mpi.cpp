#include "python/native/mpi.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <set>

#include "onepass/error.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail::python {
namespace {

std::set<std::string> names_in_environment() {
  std::set<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry)
    names.emplace(*entry, std::strcspn(*entry, "="));
  return names;
}

bool has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

/// Whether this process, or one that it was forked from, was forked from one of several ranks. It
/// shares that rank's connections, so any call that it waited in could take the rank's messages.
bool forked_from_rank = false;

void note_fork() { forked_from_rank = mpi_is_live() && ranks_in(MPI_COMM_WORLD) > 1; }

void start_mpi() {
  const auto before = names_in_environment();
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);  // A single process needs no daemon.
  int provided = 0;  // As mpi4py would ask, if it is imported later.
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  static const pid_t starter = getpid();
  std::atexit([] {
    if (getpid() == starter && !has_ended()) MPI_Finalize();
  });
  if (ranks_in(MPI_COMM_WORLD) > 1) return;
  // The variables that Open MPI has set would stop a child process from running mpirun or solver.
  for (const std::string& name : names_in_environment()) {
    if (!before.contains(name)) unsetenv(name.c_str());
  }
}

}  // namespace

void guard_mpi_from_forks() { pthread_atfork(nullptr, nullptr, note_fork); }

MPI_Comm communicator(std::optional<int> handle) {
  if (forked_from_rank) {
    throw InputError(
        "this process was forked from one of several MPI ranks, and may not use that rank's MPI; "
        "call onepass in the rank itself, or in one of its threads");
  }
  if (has_ended()) throw Error("MPI has been finalised");
  if (!handle) {
    if (!mpi_is_live()) start_mpi();
    return MPI_COMM_SELF;
  }
  if (!mpi_is_live())
    throw InputError("comm: the MPI library that onepass uses has not been started");
  return MPI_Comm_f2c(*handle);
}

std::string mpi_library() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + 1> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.data();
}

}  // namespace onepass::detail::python
