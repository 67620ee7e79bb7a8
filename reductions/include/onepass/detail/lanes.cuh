#pragma once
// Warp shuffles of any type, and a thread's place in its block. All of it works from sm_60 on.

namespace onepass::detail {

constexpr int warp_lanes = 32;
/// Lanes that a short last warp lacks count as exited, so this mask serves it too.
constexpr unsigned all_lanes = ~0U;

__device__ __forceinline__ int lane_number() {
  int lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

/// It is less than 32 in the last warp of a block whose size is not a multiple of 32.
__device__ __forceinline__ int lanes_in_warp() {
  const int threads = blockDim.x * blockDim.y * blockDim.z;
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  return min(warp_lanes, threads - thread / warp_lanes * warp_lanes);
}

/// This thread's number, x fastest. A block of any other size would give wrong results, so it
/// stops the kernel.
template <int Threads>
__device__ __forceinline__ unsigned thread_number() {
  static_assert(Threads >= 1 && Threads <= 1024, "a block has from 1 to 1024 threads");
  if (blockDim.x * blockDim.y * blockDim.z != Threads) __trap();
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

template <class T, class Move>
__device__ __forceinline__ T word_by_word(T value, Move move) {
  static_assert(__is_trivially_copyable(T), "values move between threads as bytes");
  constexpr int count = (sizeof(T) + sizeof(int) - 1) / sizeof(int);
  int words[count] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int i = 0; i < count; ++i) words[i] = move(words[i]);
  memcpy(&value, words, sizeof(T));
  return value;
}

template <class T>
__device__ __forceinline__ T from_lane(const T& value, int lane) {
  return word_by_word(value, [=](int word) { return __shfl_sync(all_lanes, word, lane); });
}

template <class T>
__device__ __forceinline__ T from_below(const T& value, int distance) {
  return word_by_word(value, [=](int word) { return __shfl_up_sync(all_lanes, word, distance); });
}

template <class T>
__device__ __forceinline__ T from_above(const T& value, int distance) {
  return word_by_word(value, [=](int word) { return __shfl_down_sync(all_lanes, word, distance); });
}

template <class T>
__device__ __forceinline__ T from_partner(const T& value, int bit) {
  return word_by_word(value, [=](int word) { return __shfl_xor_sync(all_lanes, word, bit); });
}

/// Room for values in shared memory, where no constructor may run.
template <class T, int Count>
struct Slots {
  alignas(T) unsigned char bytes[Count * sizeof(T)];

  __device__ __forceinline__ T& operator[](int i) { return reinterpret_cast<T*>(bytes)[i]; }
};

}  // namespace onepass::detail
