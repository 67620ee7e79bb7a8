#pragma once
// MPI and HDF5 may not be thread-safe, so only one thread at a time runs the library.

#include <pybind11/pybind11.h>

namespace onepass::detail::python {

/// Lets go of the GIL, and waits until this thread may run the library. No thread holds both this
/// lock and the GIL, so the two cannot deadlock.
class LibraryLock {
 public:
  LibraryLock();
  LibraryLock(const LibraryLock&) = delete;
  LibraryLock& operator=(const LibraryLock&) = delete;
  ~LibraryLock();

 private:
  pybind11::gil_scoped_release no_gil_;
};

/// Under a LibraryLock, gives the lock up and takes the GIL, to call one of the user's functions.
/// That function may then use other services, or wait for threads that do.
class Callback {
 public:
  Callback() = default;

 private:
  struct Pause {
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

    bool held_lock;
  };

  Pause pause_;
  pybind11::gil_scoped_acquire gil_;
};

/// From now on, a fork waits for the thread that holds the lock, so that the child inherits no lock
/// or half-made change. The child's calls run on one thread, as OpenMP's threads are not inherited.
void prepare_for_forks();
/// How many forks lie between this process and the one that loaded the module.
int forks();

}  // namespace onepass::detail::python
