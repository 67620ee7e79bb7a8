#pragma once
// Ghost cells for a host that has none: each field that needs them is copied, as doubles, into
// blocks with room around them. Every copy is a store that the engine runs. Nothing is put
// beyond a wall, since derivatives are one-sided there.

#include <map>

#include "reductions/backends/gpu/executor.hpp"
#include "reductions/runtime/hierarchy.hpp"
#include "reductions/runtime/job.hpp"

namespace onepass::detail {

class Ghosts {
 public:
  struct Field {
    int index = 0;
    Type type = Type::float64;
    Location location{};
    Extent extent;
    /// Along each axis on whose faces it lies: whether every block has both faces of all its
    /// cells, and whether the blocks at the ends of the grid have the outermost faces.
    std::array<bool, 3> has_all_faces{};
    std::array<bool, 3> has_end_faces{};
  };

  /// Not collective. `all` has every rank's blocks, and `blocks` this rank's, in the same order. In
  /// the view of a field on faces, each cell has its lower face.
  Ghosts(const Communicator& comm, const Mesh& mesh, const std::vector<OwnedBlock>& all,
         const Blocks& blocks, const std::vector<Field>& fields, Backend backend);

  /// Replaces the views of the fields that it copies.
  void point_to_copies(Blocks& blocks) const;
  /// Collective; on a GPU it waits for the stream only if there are other ranks. Even if it throws,
  /// or is told not to `work`, it takes part in the exchange.
  void fill(const Blocks& blocks, void* stream, bool work);
  /// To be called once all that reads the copies has been queued.
  void release();

 private:
  /// Many small copies, as one store from field 0 to field 1.
  struct Batch {
    Batch(Type type, Backend backend);
    void add(const View& from, const View& to);
    void run(void* stream);

    Graph graph{Grid{}};
    Job job;
    Blocks blocks;
  };

  /// Where a block of a batch reads the host's memory.
  struct Source {
    Batch* batch;
    std::size_t entry;
    int field;
    std::size_t block;
    Index3 offset;
  };

  struct Transfer;

  [[nodiscard]] Allocation allocate(std::size_t values, Memory memory) const;
  Batch& batch(int step, Type type);
  void make_copies(const Blocks& blocks, const Field& field);
  [[nodiscard]] std::vector<Transfer> find_transfers(const std::vector<OwnedBlock>& all,
                                                     const Field& field) const;
  void route(const std::vector<Transfer>& transfers);

  const Communicator& comm_;
  const Mesh& mesh_;
  Backend backend_;
  std::vector<Allocation> memory_;
  /// For each field and block, a view of all that its copy holds.
  std::map<int, std::vector<View>> copies_;
  /// By rank.
  std::map<int, std::span<double>> outgoing_;
  std::map<int, std::span<double>> incoming_;
  std::vector<MPI_Request> requests_;
  std::vector<Source> sources_;
  std::uint64_t view_version_ = 0;
  /// In the order in which they run. They wait for their work when they go, so they come last.
  std::map<std::pair<int, Type>, Batch> batches_;
};

}  // namespace onepass::detail
