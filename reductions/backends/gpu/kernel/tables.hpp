#pragma once
// What the host tells a GPU kernel. Only these tables know of pointers and blocks, so those can
// change without a compile.

#include "reductions/base/rows.hpp"
#include "reductions/graph/formula.hpp"

namespace onepass::detail {

using tuning::block_threads;
using tuning::block_warps;
using tuning::warp_threads;

struct alignas(16) FieldView {
  const char* data;
  Word strides[3];  ///< In bytes.
};

/// How one block of the grid is divided into work units. The threads of a thread block form a box,
/// with one cell each, and a unit is one position of that box. Consecutive units march along one
/// axis.
struct BlockPartition {
  Word origin[3];  ///< The global index of the block's first cell.
  Word skip[3];    ///< Where the visited part starts in the block.
  Word cells[3];   ///< Of the visited part.
  int threads[3];  ///< The extents of the box of threads, which are powers of two.
  int shift[3];    ///< The bit of threadIdx.x at which each axis's coordinate starts.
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
  /// In a group that is shared out: the block's EntryPlace, with the stride of the first key.
  Word first_entry;
  Word patch_width;
};

/// A thread block's share of a group: consecutive units, which may continue into the following
/// partitions. Over flat arrays, a group's thread blocks share one task, and are one row of the
/// launch's grid.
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

/// A unit gives a thread one term, or two in a tile.
constexpr Word most_units_in_a_task = anchored_capacity / 2;
static_assert(anchored_capacity * block_threads <= binned_sum_capacity);

/// Where a group's items are, in the records and among the partial results.
struct GroupTable {
  PerKind items;
  PerKind first_word;  ///< In the records of all passes.
  PerKind first_partial;
  Word length;  ///< Of flat arrays.
  int tasks;
  bool reduces;
  bool compact;     ///< As in Group.
  bool shared_out;  ///< Its `first_word` is then in the record of patches.
};

/// One set's rows, as TiledRows has them.
struct alignas(16) SetTable {
  Word tiles;  ///< This and the next are byte offsets from the first set's table.
  Word places;
  Word units;
  int tile_count;
  int columns;
};

/// The shared memory for one warp's total of one accumulator.
constexpr int warp_total_bytes = 32;

/// The shared memory for one prefetched value of every thread.
constexpr int copy_slot_bytes = 8 * block_threads;

/// The byte offsets of the parts of a thread block's shared memory, which starts with the views.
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
  /// The byte offset of each table.
  int groups;
  int partitions;
  int bindings;
  int constants;
  int formulas;  ///< The formulas that this pass evaluates for later passes.
  int tasks;
  int flat_views;
  int metrics;
  int metric_rows;
  int periods[3];  ///< As in Blocks.

  const FieldView* views;  ///< [block][field]
  const SetTable* sets;
  Locator locator;
  double* table;
  /// A launch finds both arrays zeroed, and leaves them so. finished[0] counts the groups that have
  /// finished, and finished[1 + g] the tasks of group g that have.
  Bits* partials;
  unsigned* finished;
  Word* records;       ///< In host memory, unless this pass evaluates formulas.
  Word* host_records;  ///< If it does, where to copy the record for the host. May be null.
  Word first_word;
  Word words;
  int fields;
  int formula_count;
  int reducing_groups;
};

struct ArgumentsWithTables : Arguments {
  /// Without its own alignment, it could start in the padding at the end of the base.
  alignas(16) char bytes[parameter_table_bytes];
};

/// The items that one thread block of the epilogue finalizes.
struct FinalizeTask {
  Accumulator kind;
  int group;
  Word first;
  Word end;
};

/// An epilogue's launch finalizes items or, if `finalize_tasks` is null, evaluates formulas.
struct EpilogueArguments {
  const FinalizeTask* finalize_tasks;
  const GroupTable* groups;
  Bits* partials;
  Word* records;
  Word* patches;
  const Formula* first;
  const Formula* end;
  const Reshape* reshapes;
  double* table;
  double* host_table;
  double* held;
  const TimeStep* time_steps;
};

}  // namespace onepass::detail
