#pragma once
// The interface between an accumulator, such as a sum or a minimum, and the back ends.
//
// An accumulator's state for one entry of a result is an item of `words` integers. An item of zeros
// means "no cells". merge() combines two items exactly, so the order of cells, threads and ranks
// changes no bit. value() turns an item into a double; each kind defines its second argument.
//
// On the CPU, add() adds a run of cells to an item. If the kind `overlaps`, that loop can also
// prefetch and divide for the interpreter.
//
// On the GPU, each thread accumulates in a Thread, which takes about `registers` registers. add()
// gives one value each to up to `together` Threads, and may call `number` for the cell's number. An
// optional add_two() takes two cells faster than two calls of add(). A thread block then merges its
// Threads' Totals, and commit() adds the result to the Partials in global memory. The group's last
// thread block calls finalize(), which packs those into the record.
//
// A reduction whose key changes from cell to cell is scattered: a GPU accumulates it in slots of
// shared memory. A slot has `slot_bytes`, in Parts that lie a stride apart. deposit() adds a value
// atomically, unless the kind ignores() that value, and drain() empties a slot into a Total. In a
// `graded` kind, the grade() of a slot's first value decides which later values fit there.
// rise() gives a grade that takes a larger value, if the slot can have it while others deposit. A
// grade is a multiple of 2^19, and nothing fits grade 0. Such a kind has its own commit_slot(), and
// depositing a zero changes no slot, whatever its grade.

#include "reductions/base/portable.hpp"
#include "reductions/base/tuning.hpp"
#ifdef __CUDACC_RTC__
#include "onepass/all_reduce.cuh"
#endif

namespace onepass::detail {

/// The size of a shared-memory slot's two tags: the entry that it holds, and the one that is
/// waiting.
constexpr int tag_bytes = 8;

/// An operation that a kind's CPU loop can apply to its input, which saves a separate loop.
enum class Absorbs : unsigned char { nothing, product, negation };

#ifdef __CUDACC_RTC__

/// The partial results of a group's items of one kind, in global memory, where its thread blocks
/// merge them. A launch finds them zeroed, and finalize() zeroes them again.
struct Partials {
  Bits* words;
  Word items;
  int task;
  int tasks;
  /// The items that this thread block finalizes.
  Word first = 0;
  Word end = items;

  /// Finalizes items whose partial result is one word, and needs no packing.
  ONEPASS_INLINE void move_to(Word* record) const {
    for (Word i = first + threadIdx.x; i < end; i += tuning::block_threads) {
      record[i] = __ldcg(words + i);
      words[i] = 0;
    }
  }
};

#else

/// Memory that a loop prefetches as it runs: `bytes` for each cell that it adds.
struct Prefetch {
  const char* start = nullptr;
  int bytes = 0;
};

/// Quotients or square roots that a sum's loop computes as it runs. The divider is slow, but works
/// in parallel with the other units.
struct Division {
  /// How many of them a loop over `cells` cells computes.
  static constexpr int share(bool of_roots, int cells) { return of_roots ? cells / 4 : cells / 2; }

  bool roots = false;
  int count = 0;
  const double* a = nullptr;
  const double* b = nullptr;  ///< Must be readable for square roots too.
  double* out = nullptr;
};

/// A run of cells, as the CPU hands it to add().
struct Cells {
  int count = 0;
  const double* values = nullptr;
  const double* second = nullptr;  ///< The factors of an absorbed product, or a mask, or null.
  bool negated = false;
  /// The cells lie in rows of `length`. Cell i of row j has the number first + i * stride + j *
  /// row_stride in the grid.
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
