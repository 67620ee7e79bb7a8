#pragma once
// The end of a pass. Each group's last thread block packs the partial results into the record. If
// results stay on the device, the very last one then evaluates the formulas that later passes read.

#include "reductions/backends/gpu/kernel/context.cuh"

namespace onepass::detail {

/// True in the thread block that is the last of `all` to arrive, which then sees what they wrote.
ONEPASS_INLINE bool is_last(unsigned* arrived, unsigned all) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(arrived, all - 1) == all - 1;  // The last wraps it to 0.
    __threadfence();
  }
  return __syncthreads_or(last);
}

ONEPASS_INLINE void evaluate_for_later_passes(const Arguments& arguments, const Formula* batch) {
  for (const Formula* end = batch + arguments.formula_count; batch < end;
       batch += batch->batch_size) {
    for (int i = threadIdx.x; i < batch->batch_size * batch->width; i += block_threads) {
      const Formula formula = batch[i / batch->width];
      const int entry = i % formula.width;
      arguments.table[formula.start + entry] =
          formula.entry(entry, arguments.table, arguments.records);
    }
    __syncthreads();
  }
  if (arguments.host_records == nullptr) return;
  for (Word i = threadIdx.x; i < arguments.words; i += block_threads) {
    arguments.host_records[arguments.first_word + i] = arguments.records[arguments.first_word + i];
  }
}

/// Called by the whole thread block, once it has committed everything.
template <bool EvaluatesFormulas, bool ManyItems, class... Kinds>
ONEPASS_INLINE void finish(const Context& context) {
  const Arguments& arguments = context.arguments;
  const GroupTable group = context.group();
  if (!group.reduces || !is_last(arguments.finished + 1 + context.task.group, group.tasks)) return;
  (Kinds::finalize(context.partials<Kinds>(group),
                   arguments.records + group.first_word[number_of<Kinds>], ManyItems),
   ...);
  if constexpr (EvaluatesFormulas) {
    __syncthreads();
    const int groups = arguments.reducing_groups;
    if (groups == 1 || is_last(arguments.finished, groups))
      evaluate_for_later_passes(arguments, context.at<Formula>(arguments.formulas));
  }
}

}  // namespace onepass::detail
