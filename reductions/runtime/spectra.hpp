#pragma once
// What lies between a spectrum's passes. One stores an argument; its values then go to the ranks
// that own whole planes, and if need be on to those that own whole columns, to be transformed
// there. The last pass runs over the power that all arguments have left.

#include <map>
#include <memory>
#include <set>

#include "reductions/backends/gpu/executor.hpp"
#include "reductions/runtime/hierarchy.hpp"

namespace onepass::detail {

class Spectra {
 public:
  /// Not collective. `all` has every rank's blocks, and `blocks` this rank's, in the same order.
  /// Each of `transforms` is a Pass::transformed. They all share their memory.
  Spectra(const Communicator& comm, const Mesh& mesh, const std::vector<OwnedBlock>& all,
          const Blocks& blocks, const std::set<unsigned>& transforms, int scratch_field,
          Backend backend);
  Spectra(const Spectra&) = delete;
  Spectra& operator=(const Spectra&) = delete;
  ~Spectra();

  /// A pass that serves a spectrum is launched between these, on what the first returns. `cells`
  /// are the blocks of the job's other passes.
  const Blocks& enter(const Pass& pass, const Blocks& cells, void* stream);
  void leave(const Pass& pass, void* stream);
  /// Collective, after a pass that stored an argument. On a GPU it waits for the stream only if
  /// there are other ranks. Even if it throws, it takes part in the exchanges.
  void transform(const Pass& pass, void* stream);

 private:
  struct Layout;

  const Communicator& comm_;
  bool on_gpu_;
  int scratch_field_;
  Allocation planes_;
  Allocation power_;
  /// With several ranks, host memory: for the argument and later for the columns, and for the
  /// planes.
  Allocation in_transit_;
  Allocation host_planes_;
  Blocks storing_;
  /// These wait for their work when they go, so they come after the memory that it uses.
  std::map<unsigned, std::unique_ptr<Layout>> layouts_;
};

}  // namespace onepass::detail
