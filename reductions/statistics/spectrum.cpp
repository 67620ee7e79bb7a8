// Spectra, cross spectra, correlations and Helmholtz's parts, as sums over Fourier modes.

#include <bit>
#include <numbers>
#include <optional>

#include "onepass/error.hpp"
#include "reductions/statistics/shells.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail::statistics {
namespace {

void add_to(std::optional<Quantity>& total, Quantity term) { total = total ? *total + term : term; }

Mode operator*(const Mode& a, Quantity factor) { return {a.real * factor, a.imaginary * factor}; }
Mode operator+(const Mode& a, const Mode& b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}

/// The conjugate of `a`, times `b`.
Mode cross(const Mode& a, const Mode& b) {
  return {a.real * b.real + a.imaginary * b.imaginary, a.real * b.imaginary - a.imaginary * b.real};
}

Quantity squared(const Mode& a) { return a.real * a.real + a.imaginary * a.imaginary; }

/// The cross spectrum of two values, which meet where their product would lie.
Mode cross_spectrum(Graph& graph, const Shells& shells, Sited a, Sited b, bool one_sided) {
  unsigned apart = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (a.sites[axis] != Site::face || b.sites[axis] != Site::face) apart |= 1U << axis;
  }
  const std::vector<NodeId> of_a = shells.parts_of(staggering::centre_along(graph, a, apart));
  const std::vector<NodeId> of_b = shells.parts_of(staggering::centre_along(graph, b, apart));
  Mode total = cross(shells.mode(of_a[0]), shells.mode(of_b[0]));
  for (std::size_t i = 1; i < of_a.size(); ++i)
    total = total + cross(shells.mode(of_a[i]), shells.mode(of_b[i]));
  const NodeId source = shells.mode(of_a[0]).real;
  return {shells.sum(total.real, source, one_sided),
          shells.sum(total.imaginary, source, one_sided)};
}

bool is_same(const Sited& a, const Sited& b) { return a.node == b.node && a.sites == b.sites; }

/// A vector's component along one transformed axis, with the wavenumber along that axis.
struct Wave {
  Mode mode;
  Quantity k;
};

/// The wavenumber of each mode along an axis, in multiples of the lowest.
Quantity signed_index(Graph& graph, int axis) {
  const auto n = static_cast<double>(graph.grid().cells[axis]);
  const Quantity index(graph, graph.cell_index(axis));
  return select(index <= n / 2, index, index - n);
}

/// The phase by which a mode advances over half a cell along an axis.
Quantity half_a_cell(Graph& graph, int axis) {
  return signed_index(graph, axis) *
         (std::numbers::pi / static_cast<double>(graph.grid().cells[axis]));
}

/// The modes of a value, with the phases that they would have at the centres.
Mode centred_mode(Graph& graph, const Shells& shells, const Sited& value) {
  const Mode mode = shells.mode(staggering::centre_along(graph, value, ~shells.axes()).node);
  std::optional<Quantity> phase;
  for (int axis = 0; axis < 3; ++axis) {
    if (shells.transforms(axis) && value.sites[axis] == Site::face)
      add_to(phase, half_a_cell(graph, axis));
  }
  return phase ? cross({operate(Op::cos, *phase), -operate(Op::sin, *phase)}, mode) : mode;
}

/// The square of k's dot product with the vector, or of its cross product.
Quantity projected(const std::vector<Wave>& waves, Helmholtz part) {
  Mode along = waves[0].mode * waves[0].k;
  Quantity across = constant(*along.real.graph, 0);
  for (std::size_t i = 1; i < waves.size(); ++i) {
    along = along + waves[i].mode * waves[i].k;
    for (std::size_t j = 0; j < i; ++j)
      across = across + squared(waves[i].mode * waves[j].k + waves[j].mode * -waves[i].k);
  }
  return part == Helmholtz::compressive ? squared(along) : across;
}

}  // namespace

Quantity spectrum(Graph& graph, std::span<const Sited> arguments, unsigned axes, const Keys& keys) {
  const Shells shells(graph, axes, keys);
  const Quantity power = shells.power(arguments);
  return shells.sum(power, power);
}

Quantity cospectrum(Graph& graph, const Sited& a, const Sited& b, unsigned axes, const Keys& keys) {
  if (is_same(a, b)) return spectrum(graph, {&a, 1}, axes, keys);
  return cross_spectrum(graph, Shells(graph, axes, keys), a, b, true).real;
}

Quantity correlation(Graph& graph, const Sited& a, const Sited& b, int axis, const Keys& keys) {
  const Shells shells(graph, 1U << axis, keys);
  const NodeId distance =
      graph.slot(graph.cell_index(axis), static_cast<int>(graph.grid().cells[axis]),
                 SlotKind::distances, graph.grid().spacing(axis));
  if (is_same(a, b)) {
    const Quantity power = shells.power({&a, 1});
    return {graph, graph.inverse_transform(shells.sum(power, power, false), no_node, distance)};
  }
  const Mode sums = cross_spectrum(graph, shells, a, b, false);
  return {graph, graph.inverse_transform(sums.real, sums.imaginary, distance)};
}

Quantity helmholtz_spectrum(Graph& graph, std::span<const Sited> vector, Helmholtz part,
                            unsigned axes, const Keys& keys) {
  const Shells shells(graph, axes, keys);
  if (graph.mesh().geometry.coordinates != Coordinates::cartesian)
    throw InputError("part= needs a Cartesian grid");
  if (vector.size() > 3 || (shells.axes() >> vector.size()) != 0)
    throw InputError("part= takes one vector, with a component along each transformed axis");
  const Grid& grid = graph.grid();
  const bool staggered = std::ranges::any_of(vector, [&](const Sited& value) {
    return std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
      return shells.transforms(axis) && value.sites[axis] == Site::face;
    });
  });
  // The shortest wave along an axis has no sign at the centres. Averaged over both signs, its
  // products with the other axes' wavenumbers vanish, so the two kinds are projected separately.
  std::vector<Wave> signed_waves;
  std::vector<Wave> shortest_waves;
  std::vector<Sited> others;
  std::optional<Quantity> k_squared;
  std::optional<Quantity> power;
  for (int axis = 0; axis < std::ssize(vector); ++axis) {
    if (!shells.transforms(axis)) {
      others.push_back(vector[axis]);
      continue;
    }
    // A staggered grid's own differences decide what has no divergence there.
    const Quantity phase = half_a_cell(graph, axis);
    const Quantity k = (staggered ? operate(Op::sin, phase) : phase) *
                       (grid.spacing(std::countr_zero(shells.axes())) / grid.spacing(axis));
    const Quantity is_shortest =
        signed_index(graph, axis) == static_cast<double>(grid.cells[axis]) / 2;
    const Mode mode = centred_mode(graph, shells, vector[axis]);
    signed_waves.push_back({mode, staggered ? k : select(is_shortest, 0.0, k)});
    shortest_waves.push_back({mode, select(is_shortest, k, 0.0)});
    add_to(k_squared, k * k);
    add_to(power, squared(mode));
  }
  Quantity value = projected(signed_waves, part);
  if (!staggered) value = value + projected(shortest_waves, part);
  const bool solenoidal = part == Helmholtz::solenoidal;
  value = select(*k_squared == 0.0, solenoidal ? *power : constant(graph, 0), value / *k_squared);
  const int first = std::countr_zero(shells.axes());
  const Quantity sums = shells.sum(
      value, shells.mode(staggering::centre_along(graph, vector[first], ~shells.axes()).node).real);
  return solenoidal && !others.empty() ? sums + spectrum(graph, others, axes, keys) : sums;
}

}  // namespace onepass::detail::statistics
