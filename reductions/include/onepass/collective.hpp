#pragma once

#include <mpi.h>

#include <functional>
#include <string>

namespace onepass {

/// Collective. Runs `work` on each rank. If it throws on any, every rank throws the error of the
/// lowest such rank, so that none is left waiting. `work` must not itself communicate.
void together(MPI_Comm comm, const std::function<void()>& work);

/// Collective. Gives every rank the bytes of `root`.
void broadcast(MPI_Comm comm, std::string& bytes, int root = 0);

}  // namespace onepass
