#pragma once
// The last thread block of a group moves its totals into the host's record.

#include "reductions/kernel/accumulators.cuh"

namespace onepass::detail {

__device__ __forceinline__ int top_window(Bits windows) { return 63 - __clzll(windows | 1); }

/// The host is waiting, so the loads of a batch are in flight together.
template <int Batch>
__device__ __forceinline__ void close_sums(const Arguments& arguments, const GroupTable& group) {
  const Word first = group.first.items[sum_section];
  const Word count = group.count.items[sum_section];
  Word* out = arguments.record + arguments.items.word_of(sum_section, first);
  Bits* open = arguments.open_sums + first * open_sum_words;
  const auto words = static_cast<unsigned>(count * sum_words);
  for (unsigned start = threadIdx.x; start < words; start += Batch * block_threads) {
    Bits values[Batch];
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      values[i] = __ldcg(open + min(start + i * block_threads, words - 1) / sum_words);
    }
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      const unsigned word = min(start + i * block_threads, words - 1);
      const int window = top_window(values[i]);
      const int half = max(static_cast<int>(word % sum_words) - 1, 0);
      const Bits bits =
          __ldcg(open + (1 + 2 * (window + 2 - half / 2) + half % 2) * count + word / sum_words);
      values[i] = word % sum_words == 0 ? window : bits;
    }
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (start + i * block_threads < words) out[start + i * block_threads] = values[i];
    }
  }
  __syncthreads();
  for (Bits* sum = open + threadIdx.x; sum < open + count; sum += block_threads) {
    Bits windows = __ldcg(sum);
    *sum = 0;
    for (; windows != 0; windows &= windows - 1) {
      for (int i = 0; i < 2 * window_bins; ++i) sum[(2 * __ffsll(windows) - 1 + i) * count] = 0;
    }
  }
}

__device__ __forceinline__ void close_words(const Arguments& arguments, const GroupTable& group,
                                            int section) {
  const Word first = arguments.items.word_of(section, group.first.items[section]);
  for (Word i = threadIdx.x; i < group.count.items[section]; i += block_threads) {
    arguments.record[first + i] = __ldcg(arguments.open_record + first + i);
    arguments.open_record[first + i] = 0;
  }
}

__device__ __forceinline__ void close_least_cells(const Arguments& arguments,
                                                  const GroupTable& group) {
  if (group.count.items[least_cell_section] == 0) return;
  using Best = Indexed<Bits, Word>;
  using Block = BlockAllReduce<block_threads, Best>;
  __shared__ Block::Scratch scratch;
  Block block(scratch);
  for (Word item = 0; item < group.count.items[least_cell_section]; ++item) {
    const auto* entries = reinterpret_cast<const longlong2*>(arguments.partials) + group.partials +
                          item * group.tasks;
    LeastCell least;
#pragma unroll 4
    for (int task = threadIdx.x; task < group.tasks; task += block_threads) {
      const longlong2 entry = __ldcg(entries + task);
      least.merge({static_cast<Bits>(entry.x), entry.y});
    }
    const Best best = block.reduce(Best{least.key, least.cell}, ops::ArgMax{});
    if (threadIdx.x != 0) continue;
    Word* out =
        arguments.record +
        arguments.items.word_of(least_cell_section, group.first.items[least_cell_section] + item);
    out[0] = static_cast<Word>(best.value);
    out[1] = best.index;
  }
}

/// Called by the whole thread block, once it has committed everything. This code runs cold, so it
/// is unrolled only for a kernel with long records.
template <bool LongRecords>
__device__ __forceinline__ void finish(const Arguments& arguments, const Task& task) {
  const GroupTable group = arguments.groups[task.group];
  unsigned* finished = arguments.finished_tasks + task.group;
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(finished, group.tasks - 1) == group.tasks - 1;  // The last wraps it to 0.
    __threadfence();
  }
  if (!__syncthreads_or(last)) return;
  close_sums<LongRecords ? 7 : 1>(arguments, group);
  close_words(arguments, group, least_section);
  close_words(arguments, group, count_section);
  close_least_cells(arguments, group);
}

}  // namespace onepass::detail
