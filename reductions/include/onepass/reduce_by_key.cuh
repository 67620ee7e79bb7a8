#pragma once
// Reduce-by-key over a thread block, from registers to registers. It compiles under nvcc and NVRTC
// from C++17 on, and is the same code on every GPU from sm_60 on.

#include "onepass/detail/lanes.cuh"
#include "onepass/operators.cuh"

namespace onepass {

/// For a block of exactly `Threads` threads, of any shape. A tile is `Items` consecutive items in
/// each thread: item i of thread t is number t * Items + i. Leave `Key` out if only by_flag() is
/// called.
///
/// A call replaces the tile by one aggregate for each segment, packed from item 0 on, and returns
/// their count in every thread. That count can be the next call's `valid`. Items from `valid` on
/// never reach `op`, and items from the count on are left unspecified. The operator must be
/// associative, and need not commute.
///
/// Every thread makes every call, with the same `valid`. Calls may follow each other with no
/// barrier between, but any other use of the scratch needs one.
template <int Threads, int Items, class Value, class Key = char>
class BlockReduceByKey {
  static_assert(Items >= 1 && Items <= 32, "a thread has from 1 to 32 items");
  static constexpr int lanes = detail::warp_lanes;
  static constexpr int warps = (Threads + lanes - 1) / lanes;
  static constexpr int tile = Threads * Items;
  /// A gap after every 32 slots spreads threads with an even stride over the banks.
  static constexpr bool gaps = Items % 4 == 0;
  static constexpr int slots = tile + 1 + (gaps ? tile / lanes : 0);

 public:
  /// Declare it __shared__.
  class Scratch {
    friend BlockReduceByKey;
    detail::Slots<Value, slots> values_;
    detail::Slots<Key, slots> keys_;
    detail::Slots<Value, warps> warp_tails_;
    detail::Slots<Key, warps> warp_last_keys_;
    int warp_heads_[warps];
  };

  /// The segment that the next tile may continue, the same in every thread. A call that is given
  /// one returns only the segments that have ended, so after the last tile it holds the last.
  struct Carry {
    Value value{};
    Key key{};
    bool open = false;  ///< Whether there has been any item.
  };

  __device__ __forceinline__ explicit BlockReduceByKey(Scratch& scratch)
      : scratch_(scratch), thread_(detail::thread_number<Threads>()) {}

  /// A segment is a run of neighbours whose keys compare equal. `keys` gets each segment's first.
  template <class Op>
  __device__ __forceinline__ int by_key(Key (&keys)[Items], Value (&values)[Items], Op op,
                                        int valid = tile, Carry* carry = nullptr) {
    if (warps > 1) {
      if (ends_warp()) scratch_.warp_last_keys_[warp()] = keys[Items - 1];
      __syncthreads();
    }
    Key before = detail::from_below(keys[Items - 1], 1);
    if (lane() == 0 && thread_ > 0) before = scratch_.warp_last_keys_[warp() - 1];
    if (thread_ == 0) before = carry != nullptr && carry->open ? carry->key : keys[0];
    unsigned heads = keys[0] == before ? 0 : 1;
#pragma unroll
    for (int i = 1; i < Items; ++i) {
      if (!(keys[i] == keys[i - 1])) heads |= 1U << i;
    }
    return reduce<true>(heads, keys, values, op, valid, carry);
  }

  /// A segment starts at each item whose flag is set, and at the first if none is open.
  template <class Op>
  __device__ __forceinline__ int by_flag(const bool (&flags)[Items], Value (&values)[Items], Op op,
                                         int valid = tile, Carry* carry = nullptr) {
    unsigned heads = 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (flags[i]) heads |= 1U << i;
    }
    return reduce<false>(heads, nullptr, values, op, valid, carry);
  }

 private:
  /// What precedes a thread: how many segments have started, and the aggregate of the last so far.
  struct Prefix {
    int heads;
    Value open;
    int all_heads;  ///< Of the whole tile.
  };

  __device__ __forceinline__ int lane() const { return thread_ % lanes; }
  __device__ __forceinline__ int warp() const { return thread_ / lanes; }
  __device__ __forceinline__ bool ends_warp() const {
    return lane() == lanes - 1 || (Threads % lanes != 0 && thread_ == Threads - 1);
  }
  __device__ __forceinline__ static int slot(unsigned item) {
    return gaps ? item + item / lanes : item;
  }

  /// A segmented scan of each thread's count of heads and aggregate since its last head. Thread 0
  /// always has a head, so no identity is needed.
  template <class Op>
  __device__ __forceinline__ Prefix scan(int heads, Value tail, Op op) {
    const unsigned with_head = __ballot_sync(detail::all_lanes, heads > 0);
    const int reach = min(__clz(with_head << (lanes - 1 - lane())), lane());
    int through = heads;
#pragma unroll
    for (int distance = 1; distance < lanes && distance < Threads; distance *= 2) {
      const int more = detail::from_below(through, distance);
      const Value earlier = detail::from_below(tail, distance);
      if (distance <= lane()) through += more;
      if (distance <= reach) tail = op(earlier, tail);
    }
    if (ends_warp()) {
      scratch_.warp_heads_[warp()] = through;
      scratch_.warp_tails_[warp()] = tail;
    }
    Prefix prefix{through - heads, detail::from_below(tail, 1), 0};
    __syncthreads();

    // Segments are mostly short, so the search back seldom passes the warp before.
    bool found = prefix.heads > 0;
    bool empty = lane() == 0;
    for (int other = warp() - 1; other >= 0 && !found; --other, empty = false) {
      const Value earlier = scratch_.warp_tails_[other];
      prefix.open = empty ? earlier : op(earlier, prefix.open);
      found = scratch_.warp_heads_[other] > 0;
    }
#pragma unroll
    for (int other = 0; other < warps; ++other) {
      if (other < warp()) prefix.heads += scratch_.warp_heads_[other];
      prefix.all_heads += scratch_.warp_heads_[other];
    }
    return prefix;
  }

  /// `heads` has a bit for each of the thread's items. Each invalid item becomes a head too, so
  /// those pack behind the real segments with no further test.
  template <bool Keyed, class Op>
  __device__ __forceinline__ int reduce(unsigned heads, Key* keys, Value (&values)[Items], Op op,
                                        int valid, Carry* carry) {
    valid = min(max(valid, 0), tile);
    const int own = max(valid - static_cast<int>(thread_) * Items, 0);
    if (own < Items) heads |= ~0U >> (32 - Items) >> own << own;

    const bool carried = carry != nullptr && carry->open && thread_ == 0;
    const bool carry_ends = carried && (heads & 1U) != 0;
    if (carried && !carry_ends) {
      values[0] = op(carry->value, values[0]);
      if constexpr (Keyed) keys[0] = carry->key;
    }
    if (thread_ == 0) heads |= 1U;
#pragma unroll
    for (int i = 1; i < Items; ++i) {
      if ((heads & 1U << i) == 0) values[i] = op(values[i - 1], values[i]);
    }
    Prefix prefix = scan(__popc(heads) + (carry_ends ? 1 : 0), values[Items - 1], op);
    if (carry_ends) {
      if constexpr (Keyed) scratch_.keys_[0] = carry->key;
      prefix.open = carry->value;
      prefix.heads = 1;
    }

    // A head writes its own key and the aggregate of the segment before it.
    int next = prefix.heads;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if ((heads & 1U << i) == 0) continue;
      if (i > 0 || next > 0) scratch_.values_[slot(next - 1)] = i > 0 ? values[i - 1] : prefix.open;
      if constexpr (Keyed) scratch_.keys_[slot(next)] = keys[i];
      ++next;
    }
    const bool ends_tile = thread_ == Threads - 1;
    if (ends_tile) scratch_.values_[slot(next - 1)] = values[Items - 1];
    if ((heads & 1U) == 0 && (heads != 0 || ends_tile)) {
      Value& begun_earlier = scratch_.values_[slot(prefix.heads - 1)];
      begun_earlier = op(prefix.open, begun_earlier);
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < Items; ++i) {
      values[i] = scratch_.values_[slot(thread_ * Items + i)];
      if constexpr (Keyed) keys[i] = scratch_.keys_[slot(thread_ * Items + i)];
    }
    const int segments = prefix.all_heads - (tile - valid);
    if (carry == nullptr || segments == 0) return segments;
    carry->open = true;
    carry->value = scratch_.values_[slot(segments - 1)];
    if constexpr (Keyed) carry->key = scratch_.keys_[slot(segments - 1)];
    return segments - 1;
  }

  Scratch& scratch_;
  unsigned thread_;
};

}  // namespace onepass
