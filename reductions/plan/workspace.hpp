#pragma once

#include <map>

#include "reductions/backends/interface/device.hpp"
#include "reductions/plan/plan.hpp"

namespace onepass::detail {

/// The bytes that a plan's temporary buffers take, in each kind of memory.
using TemporaryBytes = std::map<std::pair<Backend, Memory>, std::size_t>;

/// Gives each temporary buffer of a plan its offset. Two buffers share memory if no step from the
/// first use of one to its last uses the other.
TemporaryBytes lay_out_temporaries(Plan& plan);

/// The memory for temporary buffers. All plans of a service share it, so it is as large as the
/// largest needs, and their runs take turns in it even if they are on different streams.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  /// Waits for the work that uses it.
  ~Workspace();

  /// Makes room for a plan, and prepares its steps. Running the plan then allocates no buffer.
  void admit(Plan& plan);
  /// A run's steps start between these two. The first gives the buffers their addresses before it
  /// does anything that may throw.
  void enter(Plan& plan, void* stream);
  void leave(void* stream);

 private:
  struct Pool {
    Allocation memory;
    std::size_t bytes = 0;
  };

  std::map<std::pair<Backend, Memory>, Pool> pools_;
  std::unique_ptr<Marker> last_use_;  ///< By a GPU.
  bool used_by_gpu_ = false;          ///< In the current run.
};

}  // namespace onepass::detail
