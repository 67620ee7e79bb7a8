#pragma once
// The traversal for flat arrays, a grid-stride loop. It needs no BlockPartition, so it starts
// sooner than a march, and its thread blocks move through memory side by side.

#include "reductions/backends/gpu/kernel/context.cuh"

namespace onepass::detail {

struct Element {
  const char* const* arrays;
  Word at;

  ONEPASS_INLINE Word index(int axis) const { return axis == 0 ? at : 0; }
  ONEPASS_INLINE Word number() const { return at; }

  template <class T>
  ONEPASS_INLINE const T* element(int field) const {
    return reinterpret_cast<const T*>(arrays[field]) + at;
  }

  template <class T>
  ONEPASS_INLINE T load(int field, int /*x*/, int /*y*/, int /*z*/) const {
    return *element<T>(field);
  }
};

template <class Body>
ONEPASS_INLINE void sweep(Body& body) {
  constexpr int batch = Body::batch;
  constexpr Word tile = batch * block_threads;
  const Context& context = body.context;
  const char* arrays[Body::fields + 1];
#pragma unroll
  for (int field = 0; field < Body::fields; ++field) arrays[field] = context.view(0, field).data;
  const Word length = context.group().length;
  const Word stride = context.group().tasks * tile;
#pragma unroll 1
  for (Word start = blockIdx.x * tile; start < length; start += stride) {
    const Word first = start + threadIdx.x;
    if (batch > 1 && start + tile <= length) {
      typename Body::Loaded loaded[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i)
        loaded[i] = Body::load(Element{arrays, first + i * block_threads});
#pragma unroll
      for (int i = 0; i < batch; ++i)
        body.consume(Element{arrays, first + i * block_threads}, loaded[i]);
      continue;
    }
#pragma unroll 1
    for (Element one{arrays, first}; one.at < min(start + tile, length); one.at += block_threads) {
      body.consume(one, Body::load(one));
    }
  }
}

}  // namespace onepass::detail
