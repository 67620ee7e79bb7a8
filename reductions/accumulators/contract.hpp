#pragma once
// What a kind of accumulator provides, and what the back ends hand to it.
//
// Its packed form, an item, is `words` integers. All zeros is "no cells", and merge() is exact, so
// the order of cells, threads and ranks changes no bit. value() reads an item, with an argument
// that is the kind's to interpret.
//
// On the CPU, add() takes a run of cells into an item. On the GPU, add() takes one value each into
// up to `together` Threads, in `registers` each; it may call for the cell's number. A kind that can
// take two cells for less than twice that also has add_two(). The Threads' Totals merge over the
// thread block, commit() adds one to the open words of its item, and the group's last thread block
// calls close().
//
// Where the key changes from cell to cell, a GPU gathers in slots of shared memory, each of
// `slot_bytes` in Parts that lie a stride apart. deposit() adds a value atomically, unless the kind
// ignores() it, and drain() empties a slot into a Total. If the kind is `graded`, a slot takes only
// values that fit the grade() of an earlier one.

#include "reductions/base/portable.hpp"
#include "reductions/base/tuning.hpp"
#ifdef __CUDACC_RTC__
#include "onepass/all_reduce.cuh"
#endif

namespace onepass::detail {

/// What a slot of shared memory takes for saying what it holds, and what it is to hold next.
constexpr int tag_bytes = 8;

/// A last operation that the kind's CPU loop does itself, which saves a loop.
enum class Absorbs : unsigned char { nothing, product, negation };

#ifdef __CUDACC_RTC__

/// Global memory in which the thread blocks of a group merge its items of one kind. A launch finds
/// it zeroed, and close() leaves it so.
struct Partials {
  Bits* words;
  Word items;
  int task;
  int tasks;
  /// Those that this thread block is to close.
  Word first = 0;
  Word end = items;

  /// Closes items that are one word, open or packed.
  ONEPASS_INLINE void move_to(Word* record) const {
    for (Word i = first + threadIdx.x; i < end; i += tuning::block_threads) {
      record[i] = __ldcg(words + i);
      words[i] = 0;
    }
  }
};

#else

/// Memory to fetch into the cache meanwhile: so many bytes for each cell.
struct Prefetch {
  const char* start = nullptr;
  int bytes = 0;
};

/// Quotients or square roots to compute meanwhile. The divider is slow and works beside the other
/// units.
struct Division {
  /// How many there are for so many cells.
  static constexpr int share(bool of_roots, int cells) { return of_roots ? cells / 4 : cells / 2; }

  bool roots = false;
  int count = 0;
  const double* a = nullptr;
  const double* b = nullptr;  ///< Readable for square roots too.
  double* out = nullptr;
};

struct Cells {
  int count = 0;
  const double* values = nullptr;
  const double* second = nullptr;  ///< The factors of an absorbed product, or a mask, or null.
  bool negated = false;
  /// The cells lie in rows of `length`. These give their numbers in the grid.
  int length = 0;
  Word first = 0;
  Word stride = 0;
  Word row_stride = 0;
  /// Only for a kind that `overlaps`.
  Prefetch prefetch = {};
  Division division = {};
};

#endif

}  // namespace onepass::detail
