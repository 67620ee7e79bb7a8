#pragma once
// MPI and HDF5 may not be thread-safe, so only one thread at a time runs the library.

#include <functional>

namespace onepass::detail::python {

/// Lets go of the GIL, and runs `work` once this thread may run the library. No thread holds both
/// that lock and the GIL, so the two cannot deadlock.
void with_library(const std::function<void()>& work);

/// From within the library, gives its lock up and takes the GIL, to call one of the user's
/// functions. That function may then use other services, or wait for threads that do.
void with_gil(const std::function<void()>& work);

/// From now on, a fork waits for the thread that holds the lock, so that the child inherits no lock
/// or half-made change. The child's calls run on one thread, as OpenMP's threads are not inherited.
void prepare_for_forks();
/// How many forks lie between this process and the one that loaded the module.
int forks();

}  // namespace onepass::detail::python
