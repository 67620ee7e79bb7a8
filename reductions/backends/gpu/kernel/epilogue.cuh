#pragma once
// The kernel that follows a pass with large results. A launch either packs the pass's partial
// results into its record, or evaluates formulas.

#include "reductions/accumulators/compact_sum.hpp"
#include "reductions/backends/gpu/kernel/tables.hpp"

namespace onepass::detail {

/// From sm_90 on, these launches start before the previous one has ended. The pass has evicted
/// their tables from the cache, so they prefetch those while they wait.
ONEPASS_INLINE void wait_for_earlier_launch(const EpilogueArguments& arguments) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  const auto fetch = [](const void* entry) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(entry));
  };
  if (const Formula* own = arguments.first + threadIdx.x; own < arguments.end) {
    fetch(own);
    if (own->reshapes()) fetch(arguments.reshapes + own->reshape_index);
  }
  if (arguments.finalize_tasks != nullptr)
    fetch(arguments.groups + arguments.finalize_tasks[blockIdx.x].group);
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

ONEPASS_INLINE void finalize_items(const EpilogueArguments& arguments) {
  const FinalizeTask task = arguments.finalize_tasks[blockIdx.x];
  const GroupTable& group = arguments.groups[task.group];
  const Accumulator kind = task.kind;
  const Partials partials{arguments.partials + group.first_partial[kind],
                          group.items[kind],
                          0,
                          group.tasks,
                          task.first,
                          task.end};
  Word* record =
      (group.shared_out ? arguments.patches : arguments.records) + group.first_word[kind];
  if (group.compact && with_kind(kind, [](auto of) { return of.words; }) == sum_words)
    return accumulators::Compact<accumulators::Sum>::finalize(partials, record);
  with_kind(kind, [&](auto of) { of.finalize(partials, record, true); });
}

/// A whole warp calls each of these three functions, and every lane gets the result.
template <class Kind>
ONEPASS_INLINE typename Kind::Total collapsed(const Lattice& inner, const double* values) {
  constexpr Word most = Word{anchored_capacity} * warp_threads;
  typename Kind::Total total = typename Kind::Thread().total();
  for (Word first = 0; first < inner.size(); first += most) {
    const int end = min(Word{inner.size()}, first + most);
    typename Kind::Thread own;
#pragma unroll 4
    for (int j = first + threadIdx.x % warp_threads; j < end; j += warp_threads) {
      Kind::add(&own, {values[inner.at(j)]}, [] { return Word{0}; });
    }
    total.merge(own.total());
  }
  total.merge_over_warp();
  return total;
}

ONEPASS_INLINE double searched(int slots, const double* counts, double rank, bool wants_rest) {
  const int lane = threadIdx.x % warp_threads;
  const int each = (slots - 1) / warp_threads + 1;
  const int end = min((lane + 1) * each, slots);
  double own = 0;
#pragma unroll 16
  for (int slot = lane * each; slot < end; ++slot) own += counts[slot];
  double below = own;
  for (int step = 1; step < warp_threads; step *= 2) {
    const double more = __shfl_up_sync(~0U, below, step);
    if (lane >= step) below += more;
  }
  below -= own;
  int passed = 0;
  double skipped = 0;
#pragma unroll 16
  for (int slot = lane * each; slot < end; ++slot) {
    below += counts[slot];
    if (below <= rank) ++passed, skipped = below;
  }
  return wants_rest ? rank - warp_all_reduce(skipped, ops::Max{}, tuning::warp_threads)
                    : warp_all_reduce(passed, ops::Sum{}, tuning::warp_threads);
}

ONEPASS_INLINE double warp_reduced(const Formula& formula, const Reshape& reshape, int i,
                                   const double* table) {
  using namespace accumulators;
  const double* values = table + formula.operands[0] + reshape.outer.at(i);
  const double second = formula.operand(1, i, table);
  if (formula.form == Form::search) {
    return searched(reshape.inner.size(), values, second, holds(formula.operand(2, i, table)));
  }
  return canonical(formula.kind == Accumulator::Sum
                       ? Sum::value(item_of(collapsed<Sum>(reshape.inner, values)).words, second)
                       : Least::value_of(collapsed<Least>(reshape.inner, values).rank));
}

ONEPASS_INLINE double evaluated(const Formula& formula, int i, const EpilogueArguments& arguments) {
  const double* table = arguments.table;
  if (formula.form == Form::time_function) {
    return arguments.time_steps[formula.step_index].advance(i, formula.operand(0, i, table),
                                                            formula.operand(1, i, table));
  }
  if (!formula.reshapes()) return formula.entry(i, table, arguments.records);
  const Reshape& reshape = arguments.reshapes[formula.reshape_index];
  return formula.reduces() ? warp_reduced(formula, reshape, i, table)
                           : table[formula.operands[0] + reshape.outer.at(i)];
}

/// Batches are separated by a barrier, so a launch of several thread blocks is given only one.
ONEPASS_INLINE void evaluate_formulas(const EpilogueArguments& arguments) {
  double* table = arguments.table;
  for (const Formula* batch = arguments.first; batch < arguments.end; batch += batch->batch_size) {
    const int team = batch->reduces() ? warp_threads : 1;
    const int width = batch->width;
    const Word thread = Word{blockIdx.x} * block_threads + threadIdx.x;
    for (Word i = thread / team; i < batch->batch_size * width;
         i += Word{gridDim.x} * block_threads / team) {
      const Formula formula = batch[static_cast<int>(i) / width];
      const int entry = static_cast<int>(i) % width;
      const double value = evaluated(formula, entry, arguments);
      if (threadIdx.x % team != 0) continue;
      table[formula.start + entry] = value;
      if (formula.wanted) arguments.host_table[formula.start + entry] = value;
      if (formula.held >= 0) arguments.held[formula.held + entry] = value;
    }
    __syncthreads();
  }
}

}  // namespace onepass::detail

extern "C" __global__ void __launch_bounds__(onepass::detail::block_threads)
    onepass_sample(const __grid_constant__ onepass::detail::EpilogueArguments arguments) {
  wait_for_earlier_launch(arguments);
  arguments.finalize_tasks != nullptr ? finalize_items(arguments) : evaluate_formulas(arguments);
}
