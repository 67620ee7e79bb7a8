#pragma once
// Lets one file see both AMReX and the service.
//
// An AMReX built without MPI declares stand-ins under MPI's own names. For it, mpi.h and the
// headers that use it are read with those types renamed, which changes no symbol, and the stand-ins
// then get their names back.

#include <AMReX_ParallelDescriptor.H>

#ifndef AMREX_USE_MPI
#define MPI_Comm onepass_MPI_Comm
#define MPI_Datatype onepass_MPI_Datatype
#define MPI_Group onepass_MPI_Group
#define MPI_Op onepass_MPI_Op
#define MPI_Request onepass_MPI_Request
#define MPI_Status onepass_MPI_Status
#endif

#include "onepass/collective.hpp"
#include "onepass/input.hpp"
#include "onepass/series.hpp"
#include "onepass/service.hpp"
#include "onepass/snapshots.hpp"
#include "onepass/state_file.hpp"

namespace onepass::detail {

/// The ranks among which AMReX shares out its boxes.
inline MPI_Comm amrex_communicator() {
#ifdef AMREX_USE_MPI
  return amrex::ParallelDescriptor::Communicator();
#else
  return MPI_COMM_SELF;
#endif
}

}  // namespace onepass::detail

#ifndef AMREX_USE_MPI
#undef MPI_Comm
#undef MPI_Datatype
#undef MPI_Group
#undef MPI_Op
#undef MPI_Request
#undef MPI_Status
#undef MPI_COMM_NULL
#undef MPI_COMM_WORLD
#undef MPI_DATATYPE_NULL
#undef MPI_GROUP_NULL
#undef MPI_MAXLOC
#undef MPI_MAX_PROCESSOR_NAME
#undef MPI_MINLOC
#undef MPI_PROC_NULL
#undef MPI_REQUEST_NULL
#endif
