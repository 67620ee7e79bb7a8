#pragma once

#include "reductions/kernel/histogram.hpp"
#include "reductions/kernel/tables.hpp"

namespace onepass::detail {

extern __shared__ __align__(16) char shared_memory[];

/// What a thread block knows of its group. Groups that differ only in fields and numbers share
/// their code, and find those here.
struct Context {
  const Arguments& arguments;
  const Task& task;

  __device__ const GroupTable& group() const { return arguments.groups[task.group]; }
  __device__ int binding(int i) const { return __ldg(arguments.bindings + task.bindings + i); }
  __device__ double constant(int i) const {
    return __ldg(arguments.constants + task.constants + i);
  }
  __device__ const double* edges(int i) const { return arguments.constants + binding(i); }
  __device__ const double* uniform(int i) const { return arguments.uniforms + binding(i); }

  /// A count of the group, in global memory.
  __device__ Bits* open_count(Word item) const {
    return arguments.open_record +
           arguments.items.word_of(count_section, group().first.items[count_section] + item);
  }
};

/// The views of the current block, by position in the group's fields.
__device__ __forceinline__ FieldView* views() {
  return reinterpret_cast<FieldView*>(shared_memory);
}

/// Counts a value in shared or global memory.
template <class Count>
__device__ __forceinline__ void tally(Count* counts, const Binning& binning, const double* edges,
                                      double value) {
  atomicAdd(counts + binning.bin_of(value, edges), Count{1});
}

/// A profile's value; planes past either end wrap around.
__device__ __forceinline__ double plane_value(const double* profile, Word plane, Word planes) {
  if (plane < 0 || plane >= planes) plane = (plane % planes + planes) % planes;
  return __ldg(profile + plane);
}

}  // namespace onepass::detail
