#pragma once
// What the host tells a GPU kernel. Only these tables know of pointers and blocks, so those can
// change without a compile.

#include "reductions/graph/formula.hpp"

namespace onepass::detail {

using tuning::block_threads;
using tuning::block_warps;
using tuning::tile_height;
using tuning::tile_width;
using tuning::warp_threads;

struct alignas(16) FieldView {
  const char* data;
  Word strides[3];  ///< In bytes.
};

/// How threads cover one block of the grid. They form a brick, one cell each, and a unit of work
/// is one position of that brick. Consecutive units march along one axis.
struct BlockPartition {
  Word origin[3];  ///< The global index of the block's first cell.
  Word skip[3];    ///< Where the visited part starts in the block.
  Word cells[3];   ///< Of the visited part.
  int threads[3];  ///< Powers of two.
  int shift[3];    ///< Where each coordinate in the brick starts in the thread's number.
  unsigned positions[3];
  unsigned divisor[3];  ///< Unit u is at position u / divisor % positions.
  unsigned units;
  int march;
  int block;
  /// As in Level. Rows wrap around as unsigned numbers.
  unsigned row_of_zero[3];
  Word ratio[3];
  Word first_number;
  Word number_strides[3];
};

/// A thread block's share of a group: consecutive units, running on into the following walks. Over
/// flat arrays, all of a group's thread blocks share one, and make up a row of the launch.
struct alignas(16) Task {
  int body;
  int group;
  int partition;
  unsigned first_unit;
  unsigned units;
  int index;  ///< Among the group's tasks.
  int bindings;
  int constants;
};

struct GroupTable {
  PerKind items;
  PerKind first_word;  ///< In the records of all passes.
  PerKind first_partial;
  Word length;  ///< Of flat arrays.
  int tasks;
  bool reduces;
};

/// A warp's total of one accumulator waits in this many bytes of shared memory.
constexpr int warp_total_bytes = 32;

/// A value on its way from memory lands in a slot of shared memory, one for each thread.
constexpr int copy_slot_bytes = 8 * block_threads;

/// Where a thread block's shared memory is spent, in bytes.
struct SharedLayout {
  int warp_totals;
  int scattered;
  int ring;
  int copies;
  int end;
};

ONEPASS_INLINE constexpr SharedLayout shared_layout(int fields, int accumulators, int scatter_bytes,
                                                    int ring_values, int copy_slots) {
  const int warp_totals = fields * static_cast<int>(sizeof(FieldView)) + (fields + 1) / 2 * 16;
  const int scattered = warp_totals + accumulators * block_warps * warp_total_bytes;
  const int ring = scattered + scatter_bytes;
  const int copies = ring + ring_values * 8;
  return {warp_totals, scattered, ring, copies, copies + copy_slots * copy_slot_bytes};
}

/// The room for tables among a kernel's parameters, where they need no copy and miss no cache.
constexpr int parameter_table_bytes = 1024;

struct alignas(16) Arguments {
  const char* tables;  ///< Null if they follow these arguments.
  /// Where each starts in those.
  int groups;
  int partitions;
  int bindings;
  int constants;
  int formulas;  ///< What this pass evaluates for later ones.
  int tasks;
  int flat_views;
  int metrics;
  int metric_rows;

  const FieldView* views;  ///< [block][field]
  double* table;
  /// A launch finds these zeroed, and leaves them so. The first count is of the groups that have
  /// finished, and the others of each group's tasks.
  Bits* partials;
  unsigned* finished;
  Word* records;       ///< In host memory, unless this pass feeds later ones.
  Word* host_records;  ///< Where its record then goes too, if the host wants it.
  Word first_word;
  Word words;
  int fields;
  int formula_count;
  int reducing_groups;
};

struct ArgumentsWithTables : Arguments {
  char bytes[parameter_table_bytes];
};

/// Items that one thread block closes, after a bulky pass.
struct FinalizeTask {
  Accumulator kind;
  int group;
  Word first;
  Word end;
};

/// For a launch that closes items or, if it has no closings, evaluates formulas.
struct EpilogueArguments {
  const FinalizeTask* finalize_tasks;
  const GroupTable* groups;
  Bits* partials;
  Word* records;
  const Formula* first;
  const Formula* end;
  const Reshape* reshapes;
  double* table;
  double* host_table;
};

}  // namespace onepass::detail
