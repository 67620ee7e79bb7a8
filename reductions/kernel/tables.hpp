#pragma once
// What the host tells a GPU kernel. Only these tables know of pointers and blocks, so those can
// change without a compile.

#include "reductions/kernel/sections.hpp"

namespace onepass::detail {

constexpr int block_threads = 256;
constexpr int warp_threads = 32;
constexpr int block_warps = block_threads / warp_threads;

/// The threads of a tiled group cover this much of an x-y plane.
constexpr int tile_width = 32;
constexpr int tile_height = block_threads / tile_width;

struct alignas(16) FieldView {
  const char* data;
  Word strides[3];  ///< In bytes.
};

/// How threads cover one block of the grid. They form a brick, one cell each, and a unit of work
/// is one position of that brick. Consecutive units march along one axis.
struct Walk {
  Word origin[3];  ///< The global index of the block's first cell.
  Word skip[3];    ///< Where the visited part starts in the block.
  Word cells[3];   ///< Of the visited part.
  int brick[3];    ///< Powers of two.
  int shift[3];    ///< Where each coordinate in the brick starts in the thread's number.
  unsigned positions[3];
  unsigned divisor[3];  ///< Unit u is at position u / divisor % positions.
  unsigned units;
  int march;
  int block;
};

/// A thread block's share of a group: consecutive units, running on into the following walks.
struct alignas(16) Task {
  int shape;
  int group;
  int walk;
  unsigned first_unit;
  unsigned units;
  int index;  ///< Among the group's tasks.
  int bindings;
  int constants;
};

struct GroupTable {
  Sections first;
  Sections count;
  Word partials;  ///< Where its least cells start, each with one entry a task.
  int tasks;
};

/// While a kernel runs, a sum is a bit for each window seen, then both halves of every bin of the
/// exponent grid. Thread blocks with different windows then merge by atomic addition alone.
/// A group's sums are interleaved, so that the atomics of neighbouring planes coalesce.
constexpr int open_sum_words = 1 + 2 * grid_bins;

/// A warp's total of one accumulator waits in this many bytes of shared memory.
constexpr int stash_bytes = 32;

/// A value on its way from memory lands in a slot of shared memory, one for each thread.
constexpr int inbox_slot_bytes = 8 * block_threads;

/// Where a thread block's shared memory is spent, in bytes.
struct SharedLayout {
  int stash;
  int histograms;
  int ring;
  int inbox;
  int end;
};

ONEPASS_INLINE constexpr SharedLayout shared_layout(int fields, int accumulators,
                                                    int histogram_counts, int ring_values,
                                                    int inbox_slots) {
  const int stash = fields * static_cast<int>(sizeof(FieldView));
  const int histograms = stash + accumulators * block_warps * stash_bytes;
  const int ring = histograms + (histogram_counts + 1) / 2 * 8;
  const int inbox = ring + ring_values * 8;
  return {stash, histograms, ring, inbox, inbox + inbox_slots * inbox_slot_bytes};
}

struct Arguments {
  const Task* tasks;
  const GroupTable* groups;
  const Walk* walks;
  const FieldView* views;  ///< [block][field]
  const int* bindings;
  const double* constants;
  const double* uniforms;
  /// A launch finds these three zeroed, and leaves them so.
  Bits* open_sums;
  Bits* open_record;
  unsigned* finished_tasks;
  Word* partials;
  Word* record;  ///< In host memory.
  Sections items;
  Word grid_cells[3];
  int fields;
};

}  // namespace onepass::detail
