#pragma once
// Sums over Fourier modes, in shells of wavenumber. In such a sum, the index along a transformed
// axis counts wavenumbers in an FFT's order, and the first such axis has only those from 0 to n/2.

#include <span>

#include "reductions/statistics/staggering.hpp"

namespace onepass::detail::statistics {

/// A complex number in each mode.
struct Mode {
  Quantity real;
  Quantity imaginary;
};

class Shells {
 public:
  /// The shells are over the axes that have a bit, and average over all others but the planes of
  /// `keys`. Throws InputError if the grid cannot be transformed along them.
  Shells(Graph& graph, unsigned axes, const Keys& keys);

  /// The axes that are transformed, which leaves out those of one cell.
  [[nodiscard]] unsigned axes() const { return axes_; }
  [[nodiscard]] bool transforms(int axis) const { return (axes_ >> axis & 1U) != 0; }

  /// Values whose squares add up to the argument's. Interpolation would damp short waves, so faces
  /// are transformed as they are, and along any other axis both faces count by their share.
  [[nodiscard]] std::vector<NodeId> parts_of(const Sited& argument) const;
  /// The power of all the arguments, in each mode.
  [[nodiscard]] Quantity power(std::span<const Sited> arguments) const;
  [[nodiscard]] Mode mode(NodeId argument) const;

  /// Sums a value that is made of power() or mode(), one of whose nodes is `source`. The sums are
  /// scaled so that those of a power add up to the mean square. Unless they are `one_sided`, they
  /// leave out the modes that are the conjugates of others.
  [[nodiscard]] Quantity sum(Quantity value, NodeId source, bool one_sided = true) const;

 private:
  Graph& graph_;
  unsigned axes_ = 0;
  unsigned kept_ = 0;
  Keys keys_;
};

}  // namespace onepass::detail::statistics
