#pragma once
// Copies many boxes of cells in one go, such as all the faces, edges and corners of a halo.

#include <cstddef>
#include <span>
#include <vector>

#include "onepass/view.hpp"

namespace onepass::detail {

/// Fills the box of `to` from a box of the same size that starts at `from`. The two have the same
/// type, or else `from` holds doubles, which are converted as a store converts them.
struct BoxCopy {
  View from;
  View to;
};

/// How far, in bytes, the memory of all copies lies from where their views say. A host that rotates
/// arrays of the same layout can thus use one copier for all of them.
struct Displacement {
  std::ptrdiff_t from = 0;
  std::ptrdiff_t to = 0;
};

class BoxCopier {
 public:
  /// A copy as the loops take it. Its axes are in the order of the destination's memory.
  struct Job {
    struct Side {
      char* data;
      std::int64_t strides[3];  ///< In bytes.
      Type type;
    };
    Side from;
    Side to;
    unsigned cells[3];
  };

  /// A run of a job's cells, which one thread or thread block copies.
  struct Chunk {
    unsigned job;
    unsigned first[3];
    unsigned cells;
  };

  explicit BoxCopier(unsigned chunk_cells) : chunk_cells_(chunk_cells) {}
  BoxCopier(const BoxCopier&) = delete;
  BoxCopier& operator=(const BoxCopier&) = delete;
  virtual ~BoxCopier() = default;

  /// Sets the copies, none of which may be empty. Later calls may change their memory, but not
  /// their number or their sizes, and allocate nothing.
  void assign(std::span<const BoxCopy> copies, void* stream);
  virtual void run(const Displacement& displacement, void* stream) = 0;

 protected:
  /// Called after `jobs` has changed. The `first` time, `chunks` has changed too.
  virtual void send_tables(bool /*first*/, void* /*stream*/) {}

  std::vector<Job> jobs;
  std::vector<Chunk> chunks;

 private:
  unsigned chunk_cells_;
  std::vector<std::array<int, 3>> axes_;  ///< Of each job, fastest first.
};

}  // namespace onepass::detail
