#include "tests/programs/cost_counter.hpp"

#include <malloc.h>
#include <mpi.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <numeric>
#include <utility>

namespace {

onepass::test::Costs counted;
std::atomic<std::int64_t> heap = 0;  ///< The rise since the last take_costs().
std::atomic<std::int64_t> highest_heap = 0;

std::int64_t bytes_in(std::int64_t count, MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  return count * size;
}

void count_message(int count, MPI_Datatype type) {
  ++counted.messages;
  counted.message_bytes += bytes_in(count, type);
}

void count_collective(std::int64_t count, MPI_Datatype type) {
  ++counted.collectives;
  counted.collective_bytes += bytes_in(count, type);
}

int size_of(MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

bool is_root(int root, MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return rank == root;
}

void* count_allocation(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  const std::int64_t now = heap += static_cast<std::int64_t>(malloc_usable_size(memory));
  if (now > highest_heap) highest_heap = now;
  return memory;
}

/// If this were inlined, GCC would take it for a free() of what came from new.
[[gnu::noinline]] void release(void* memory) {
  heap -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

onepass::test::Costs onepass::test::take_costs() {
  counted.memory = highest_heap.exchange(0);
  heap = 0;
  return std::exchange(counted, {});
}

void* operator new(std::size_t bytes) { return count_allocation(std::malloc(bytes)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return count_allocation(memalign(static_cast<std::size_t>(alignment), bytes));
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { release(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { release(memory); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  count_message(count, type);
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Issend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request* request) {
  count_message(count, type);
  return PMPI_Issend(data, count, type, to, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* request) {
  count_message(count, type);
  return PMPI_Irecv(data, count, type, from, tag, comm, request);
}

int MPI_Recv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status* status) {
  count_message(count, type);
  return PMPI_Recv(data, count, type, from, tag, comm, status);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  count_collective(0, MPI_BYTE);
  return PMPI_Ibarrier(comm, request);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  count_collective(count, type);
  return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Allreduce(const void* own, void* all, int count, MPI_Datatype type, MPI_Op merge,
                  MPI_Comm comm) {
  count_collective(count, type);
  return PMPI_Allreduce(own, all, count, type, merge, comm);
}

int MPI_Iallreduce(const void* own, void* all, int count, MPI_Datatype type, MPI_Op merge,
                   MPI_Comm comm, MPI_Request* request) {
  count_collective(count, type);
  return PMPI_Iallreduce(own, all, count, type, merge, comm, request);
}

int MPI_Allgather(const void* own, int own_count, MPI_Datatype own_type, void* all, int count,
                  MPI_Datatype type, MPI_Comm comm) {
  count_collective(std::int64_t{count} * size_of(comm), type);
  return PMPI_Allgather(own, own_count, own_type, all, count, type, comm);
}

int MPI_Allgatherv(const void* own, int own_count, MPI_Datatype own_type, void* all,
                   const int* counts, const int* starts, MPI_Datatype type, MPI_Comm comm) {
  count_collective(std::reduce(counts, counts + size_of(comm)), type);
  return PMPI_Allgatherv(own, own_count, own_type, all, counts, starts, type, comm);
}

int MPI_Gather(const void* own, int own_count, MPI_Datatype own_type, void* all, int count,
               MPI_Datatype type, int root, MPI_Comm comm) {
  count_collective(std::int64_t{own_count} * (is_root(root, comm) ? size_of(comm) : 1), own_type);
  return PMPI_Gather(own, own_count, own_type, all, count, type, root, comm);
}

int MPI_Gatherv(const void* own, int own_count, MPI_Datatype own_type, void* all, const int* counts,
                const int* starts, MPI_Datatype type, int root, MPI_Comm comm) {
  count_collective(is_root(root, comm) ? std::reduce(counts, counts + size_of(comm)) : own_count,
                   own_type);
  return PMPI_Gatherv(own, own_count, own_type, all, counts, starts, type, root, comm);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
