#pragma once
// Neither MPI nor HDF5 need be safe for threads, so only one thread at a time runs the library.

#include <pybind11/pybind11.h>

namespace onepass::detail::python {

/// Lets go of the GIL, and waits until this thread may run the library. No thread holds both its
/// turn and the GIL, so none can wait for the one while holding the other.
class Turn {
 public:
  Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

 private:
  pybind11::gil_scoped_release no_gil_;
};

/// Within a Turn, gives the turn up and takes the GIL, to call one of the user's functions. That
/// function may then use other services, or wait for threads that do.
class Callback {
 public:
  Callback() = default;

 private:
  struct Pause {
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

    bool had_turn;
  };

  Pause pause_;
  pybind11::gil_scoped_acquire gil_;
};

/// From now on, a fork waits for the thread whose turn it is, so that the child inherits no lock
/// or half-made change. The child's calls run on one thread, as OpenMP's threads are not inherited.
void prepare_for_forks();
/// How many forks lie between this process and the one that loaded the module.
int forks();

}  // namespace onepass::detail::python
