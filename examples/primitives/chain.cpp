// Transform, reduce, sort and transform, written as one expression and planned as a whole.

#include <cstdio>
#include <onepass/chain.hpp>
#include <vector>

namespace lazy = onepass::lazy;

int main() {
  const std::vector<double> east{3, 0, 6, 5};
  const std::vector<double> north{4, 1, 8, 12};
  std::vector<double> speeds(4);

  // For arrays on the GPU: lazy::array(onepass::Memory::device, pointer, size).
  const lazy::Expr u = lazy::array(east);
  const lazy::Expr v = lazy::array(north);
  const lazy::Expr energy = u * u + v * v;
  const lazy::Sorted typical_first = sort_by_key(abs(energy - mean(energy)), energy);

  lazy::Chain chain(store(lazy::array(speeds), sqrt(typical_first.values)), mean(energy),
                    argmax(energy));
  std::fputs(chain.plan().c_str(), stdout);

  const auto [average, peak] = chain.run();
  std::printf("mean %g, peak %g at %d\n", average, peak.value, static_cast<int>(peak.index));
  return speeds == std::vector<double>{10, 5, 1, 13} && average == 73.75 && peak.index == 3 ? 0 : 1;
}
