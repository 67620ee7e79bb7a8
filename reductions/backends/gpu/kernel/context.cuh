#pragma once
// How a kernel finds its task, its tables and its shared memory.

#include "reductions/accumulators/compact_sum.hpp"
#include "reductions/backends/gpu/kernel/tables.hpp"
#include "reductions/graph/binning.hpp"

namespace onepass::detail {

using namespace accumulators;

extern __shared__ __align__(16) char shared_memory[];

template <class Kind>
constexpr Accumulator number_of{};
#define ONEPASS_NUMBER(Kind)                                                          \
  template <>                                                                         \
  constexpr Accumulator number_of<Kind> = Accumulator::Kind;                          \
  static_assert(requires(Kind::Thread thread, Kind::Total total, Partials partials) { \
    Kind::add(&thread, {0.0}, static_cast<Word (*)()>(nullptr));                      \
    total.merge(thread.total());                                                      \
    total.merge_over_warp();                                                          \
    Kind::commit(total, partials, 0);                                                 \
    Kind::finalize(partials, nullptr, true);                                          \
  });
ONEPASS_ACCUMULATORS(ONEPASS_NUMBER)
#undef ONEPASS_NUMBER
template <class Kind>
constexpr Accumulator number_of<Compact<Kind>> = number_of<Kind>;

/// A thread block's access to the tables of its group. Groups that differ only in their fields and
/// constants share their code, and look those up here.
struct Context {
  const Arguments& arguments;
  const char* tables;
  bool flat;
  const Task& task = at<Task>(arguments.tasks)[flat ? blockIdx.y : blockIdx.x];

  template <class T>
  __device__ const T* at(int offset) const {
    return reinterpret_cast<const T*>(tables + offset);
  }
  template <class T>
  __device__ T read(int offset, int i) const {
    return flat ? at<T>(offset)[i] : __ldg(at<T>(offset) + i);
  }

  __device__ const GroupTable& group() const {
    return at<GroupTable>(arguments.groups)[task.group];
  }
  __device__ int binding(int i) const { return read<int>(arguments.bindings, task.bindings + i); }
  __device__ double constant(int i) const {
    return read<double>(arguments.constants, task.constants + i);
  }
  /// The view of a field, given by its position in the group's list of fields.
  __device__ const FieldView& view(int block, int field) const {
    const FieldView* all = flat ? at<FieldView>(arguments.flat_views) : arguments.views;
    return all[block * arguments.fields + binding(field)];
  }
  __device__ const double* edges(int i) const {
    return at<double>(arguments.constants) + binding(i);
  }
  __device__ double metric(int column, unsigned row) const {
    return __ldg(at<double>(arguments.metrics) + column * arguments.metric_rows + row);
  }
  __device__ const double* entries(int i) const { return arguments.table + binding(i); }

  template <class Kind>
  ONEPASS_INLINE Partials partials(const GroupTable& of) const {
    constexpr Accumulator kind = number_of<Kind>;
    return {arguments.partials + of.first_partial[kind], of.items[kind],
            flat ? static_cast<int>(blockIdx.x) : task.index, of.tasks};
  }
};

/// The views of the current block, by position in the group's fields.
ONEPASS_INLINE FieldView* views() { return reinterpret_cast<FieldView*>(shared_memory); }

/// For each field, the bytes that its address advances in one step of a march. These follow the
/// views in shared memory.
template <int Fields>
ONEPASS_INLINE Word* advances() {
  return reinterpret_cast<Word*>(views() + Fields);
}

/// Brings an index that is at most one period outside an axis back into it. A period of 0 leaves
/// it.
ONEPASS_INLINE int wrapped(int index, int period) {
  return index + (index < 0 ? period : index >= period ? -period : 0);
}

ONEPASS_INLINE void prefetch_to_l1(const void* start, int offset) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(static_cast<const char*>(start) + offset));
}

template <class T, class Cell>
ONEPASS_INLINE void store(const Cell& cell, int field, double value) {
  put(*const_cast<T*>(cell.template element<T>(field)), value);
}

}  // namespace onepass::detail
