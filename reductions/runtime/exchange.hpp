#pragma once
// Moves boxes of cells between blocks, on one rank or across ranks. Ghost cells, the solver's
// halos, the transposes of a spectrum and the writing of fields all go through this.

#include <mpi.h>

#include <vector>

#include "reductions/backends/interface/device.hpp"
#include "reductions/plan/plan.hpp"
#include "reductions/runtime/hierarchy.hpp"

namespace onepass::detail {

/// A box of values on its way from one block to another.
struct Transfer {
  struct End {
    int rank = 0;
    int field = 0;
    std::size_t block = 0;  ///< Among that rank's.
    Index3 first{};         ///< In the indices of the block's box. It may lie in its ghost cells.
  };
  End from;
  End to;
  Index3 cells{};
  Type type = Type::float64;  ///< Of the source.
};

/// Those transfers from or to `rank` that fill the boxes of `to` with what the boxes of `from` hold
/// of them. Both lists are in order of rank and position. Each must have this rank's boxes, and all
/// that meet this rank's in the other list.
std::vector<Transfer> transfers_between(const std::vector<OwnedBlock>& from, int from_field,
                                        const std::vector<OwnedBlock>& to, int to_field, int rank);

/// Whether MPI or the user says that MPI takes a GPU's pointers. Throws InputError if only the user
/// does, and MPI denies it.
bool mpi_takes_device_pointers();

/// One round of messages. What goes to each rank is packed into one message, by one kernel for all.
class BoxExchange {
 public:
  /// It takes the transfers from or to this rank, which all ranks must list in the same order.
  BoxExchange(MPI_Comm comm, Backend backend, std::vector<Transfer> transfers);

  /// The memory that the messages need, which the caller provides. The back end must reach it.
  [[nodiscard]] std::size_t message_bytes() const { return message_bytes_; }
  [[nodiscard]] Memory message_memory() const { return message_memory_; }
  void set_messages(char* memory) { messages_ = memory; }
  /// Says where the blocks' values are. It does nothing unless they, or the messages, have moved.
  void point(const Blocks& from, const Blocks& to, void* stream);

  /// Collective, as a pair. The transfers within this rank are queued by begin(), so the caller can
  /// queue work that needs only those, and it then overlaps the messages. finish() waits for the
  /// GPU only if there are any. If begin() threw or was left out, finish() only keeps the other
  /// ranks from waiting.
  void begin(void* stream, const Displacement& displacement = {});
  void finish(void* stream, const Displacement& displacement = {});

 private:
  /// A list of copies that runs as one.
  struct Copies {
    std::vector<BoxCopy> list;
    std::unique_ptr<BoxCopier> copier;
  };

  struct Message {
    int rank;
    bool outgoing;
    std::size_t offset;
    int bytes;
  };

  void post();

  MPI_Comm comm_;
  int rank_ = 0;
  Backend backend_;
  Memory message_memory_;
  std::vector<Transfer> transfers_;
  std::vector<std::size_t> offsets_;  ///< Of each transfer in the messages, if it is in one.
  std::vector<Message> list_of_messages_;
  std::size_t message_bytes_ = 0;
  char* messages_ = nullptr;
  std::tuple<std::uint64_t, std::uint64_t, char*> pointed_at_;
  Copies packing_;
  Copies local_;
  Copies unpacking_;
  std::unique_ptr<Marker> packed_;
  std::vector<MPI_Request> requests_;
  bool begun_ = false;
};

/// An exchange as a step. `fields` pairs each field that it reads with the one that it writes, and
/// `what` ends its description, as in "exchange 1 of ghost cells".
std::shared_ptr<Step> make_exchange(Plan& plan, const std::string& what, MPI_Comm comm,
                                    Backend backend, Domain& from, Domain& to,
                                    std::vector<Transfer> transfers,
                                    const std::vector<std::pair<int, int>>& fields);

}  // namespace onepass::detail
