#include <numeric>

#include "reductions/base/text.hpp"

namespace onepass::detail {

constexpr std::uint64_t fnv_prime = 0x100000001b3ULL;

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return std::accumulate(bytes.begin(), bytes.end(), seed, [](std::uint64_t hash, char byte) {
    return (hash ^ static_cast<unsigned char>(byte)) * fnv_prime;
  });
}

std::uint64_t hash_of(std::uint64_t word, std::uint64_t seed) {
  for (unsigned shift = 0; shift < 64; shift += 8) {
    seed = (seed ^ (word >> shift & 0xffU)) * fnv_prime;
  }
  return seed;
}

}  // namespace onepass::detail
