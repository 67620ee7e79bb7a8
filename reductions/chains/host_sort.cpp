#include "reductions/chains/host_sort.hpp"

#include <utility>

namespace onepass::detail {
namespace {

struct Entry {
  Bits rank;
  std::int64_t index;
};

Bits rank_of(double key) {
  const Bits bits = key == 0 ? 0 : bits_of(key);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

/// A digit at a time from the lowest, skipping those that all ranks share.
void sort_by_rank(std::vector<Entry>& entries) {
  constexpr unsigned digit_bits = 11;
  constexpr Bits digits = Bits{1} << digit_bits;
  Bits differing = 0;
  for (const Entry& entry : entries) differing |= entry.rank ^ entries[0].rank;
  std::vector<Entry> spare(entries.size());
  for (unsigned shift = 0; shift < 64; shift += digit_bits) {
    if ((differing >> shift) % digits == 0) continue;
    std::array<std::size_t, digits> next{};
    for (const Entry& entry : entries) ++next[(entry.rank >> shift) % digits];
    std::size_t start = 0;
    for (std::size_t& place : next) start += std::exchange(place, start);
    for (const Entry& entry : entries) spare[next[(entry.rank >> shift) % digits]++] = entry;
    entries.swap(spare);
  }
}

}  // namespace

void host_sort(const std::array<ChainArray, 2>& in, const std::array<ChainArray, 2>& out) {
  const std::int64_t length = in[0].length;
  std::vector<Entry> entries(length);
  with_elements(in[0], [&](const auto* keys) {
    for (std::int64_t i = 0; i < length; ++i) entries[i] = {rank_of(keys[i]), i};
  });
  sort_by_rank(entries);
  for (const int side : {0, 1}) {
    with_elements(in[side], [&]<class T>(const T* from) {
      for (std::int64_t i = 0; i < length; ++i) {
        static_cast<T*>(out[side].data)[i] = from[entries[i].index];
      }
    });
  }
}

}  // namespace onepass::detail
