#pragma once
// Compressible Navier-Stokes for an ideal gas with constant viscosity.
//
// Convection has the split form of Kennedy and Gruber with Pirozzoli's enthalpy flux. It preserves
// kinetic energy, so no filter is needed. With div u written d, the viscous and heat terms are
//
//   momentum i:  mu (lap u_i + (d d/dx_i) / 3)
//   energy:      mu (lap(|u|^2 / 2 + cp T / Pr) + d/dx_j (u_i du_j/dx_i - 2/3 u_j d))
//
// Every term is a difference of fluxes, so mass, momentum and energy are conserved to round-off.
// The Laplacians are direct second differences, which damp the shortest waves; two first
// differences in a row would not see them.

#include "solver/numerics/differences.hpp"
#include "solver/numerics/runge_kutta.hpp"

namespace onepass::solver::navier_stokes {
namespace {  // One copy for each back end.

/// The stored arrays.
enum Conserved : int { density, momentum, energy = momentum + 3, conserved_count };
/// The scratch arrays. `work` is u_i du_j/dx_i - 2/3 u_j d. The primitive variables start at
/// `velocity`.
enum Scratch : int { dilatation, work, velocity = work + 3, pressure = velocity + 3, enthalpy };
/// A CPU stores the primitive variables, in a sweep of their own. A GPU recomputes them for each
/// neighbour, which is faster there than reading them.
inline constexpr bool stores_primitives = this_backend == Backend::cpu;
inline constexpr int scratch_count = stores_primitives ? enthalpy + 1 : velocity;

struct Gas {
  double viscosity;
  double gamma;
  double prandtl;
  double conduction = 1 / prandtl;
};

/// The base class of the kernels below, which gives them their arrays and differences.
struct Arrays : System<conserved_count> {
  static constexpr int cells_per_thread = 1;

  Gas gas;
  Stencil stencil;
  std::int64_t strides[3];
  Tables tables;

  /// Velocity, pressure and total enthalpy.
  [[nodiscard]] ONEPASS_KERNEL Vector<5> primitives(std::int64_t cell) const {
    const double inverse_density = reciprocal(stored(density, cell));
    Vector<5> out{};
    double twice_kinetic = -0.0;
    ONEPASS_UNROLL
    for (int i = 0; i < 3; ++i) {
      out.at[i] = stored(momentum + i, cell) * inverse_density;
      twice_kinetic += stored(momentum + i, cell) * out.at[i];
    }
    const double p = (gas.gamma - 1) * (stored(energy, cell) - 0.5 * twice_kinetic);
    out.at[pressure - velocity] = p;
    out.at[enthalpy - velocity] = (stored(energy, cell) + p) * inverse_density;
    return out;
  }

  [[nodiscard]] ONEPASS_KERNEL double scratch(int array, std::int64_t cell) const {
    if (!stores_primitives && array >= velocity) return primitives(cell).at[array - velocity];
    return stage.scratch[array * size + cell];
  }

  template <int N>
  ONEPASS_KERNEL bool store_scratch(int first, std::int64_t cell, const Vector<N>& values) const {
    ONEPASS_UNROLL
    for (int i = 0; i < N; ++i) stage.scratch[(first + i) * size + cell] = values.at[i];
    return true;
  }

  /// The weights of the two cells at distance m + 1.
  template <bool Even>
  [[nodiscard]] ONEPASS_KERNEL Neighbours neighbours(int axis, int m,
                                                     const Position& position) const {
    if (!Even && m == 0) return nearest(tables, axis, position);
    const double first = stencil.first[axis][m];
    const double second = stencil.second[axis][m];
    return {true, first, first, second, second};
  }

  /// The derivative of a scratch array. At a wall, a flux is 0 and any other quantity has the
  /// cell's own value.
  template <int Radius, bool Even>
  [[nodiscard]] ONEPASS_KERNEL double derivative(int array, int axis, std::int64_t cell,
                                                 const Position& position,
                                                 bool is_flux = false) const {
    double total = 0;
    ONEPASS_UNROLL
    for (int m = 0; m < Radius; ++m) {
      const std::int64_t reach = (m + 1) * strides[axis];
      const Neighbours pair = neighbours<Even>(axis, m, position);
      const double ahead = scratch(array, cell + reach);
      const double here = pair.symmetric ? 0 : scratch(array, cell);
      const double behind = scratch(array, cell - reach);
      total += is_flux ? pair.outflow(ahead, here, behind) : pair.slope(ahead, here, behind);
    }
    return total;
  }
};

/// Stores the primitive variables.
struct Primitives : Arrays {
  static constexpr bool simd_clones = true;

  [[nodiscard]] ONEPASS_KERNEL Vector<5> compute(std::int64_t cell,
                                                 const Position& /*position*/) const {
    return primitives(cell);
  }

  [[nodiscard]] ONEPASS_KERNEL bool store(std::int64_t cell, const Vector<5>& values) const {
    return store_scratch(velocity, cell, values);
  }
};

/// Stores the viscous fluxes that contain first derivatives: the dilatation and the work.
template <int Radius, bool Even>
struct Gradients : Arrays {
  static constexpr int min_blocks_per_sm = Radius <= 2 ? 4 : Radius == 3 ? 3 : 2;
  static constexpr bool simd_clones = Even || Radius <= 2;

  [[nodiscard]] ONEPASS_KERNEL Vector<4> compute(std::int64_t cell,
                                                 const Position& position) const {
    Vector<4> out{};
    ONEPASS_UNROLL
    for (int j = 0; j < 3; ++j) {
      ONEPASS_UNROLL
      for (int i = 0; i < 3; ++i) {
        const double gradient = derivative<Radius, Even>(velocity + j, i, cell, position);
        if (i == j) out.at[0] += gradient;
        out.at[1 + j] += scratch(velocity + i, cell) * gradient;
      }
    }
    ONEPASS_UNROLL
    for (int j = 0; j < 3; ++j) out.at[1 + j] -= 2.0 / 3 * out.at[0] * scratch(velocity + j, cell);
    return out;
  }

  [[nodiscard]] ONEPASS_KERNEL bool store(std::int64_t cell, const Vector<4>& values) const {
    return store_scratch(dilatation, cell, values);
  }
};

/// Advances the conserved variables by one stage.
template <int Radius, bool Even>
struct Update : Arrays {
  static constexpr int min_blocks_per_sm = 2;
  static constexpr bool simd_clones = Even || Radius <= 2;

  struct Point {
    double rho, u[3], p, h;
    double heat;  ///< |u|^2 / 2 + cp T / Pr.
  };

  [[nodiscard]] ONEPASS_KERNEL Point point(std::int64_t cell) const {
    const double u = scratch(velocity, cell);
    const double v = scratch(velocity + 1, cell);
    const double w = scratch(velocity + 2, cell);
    const double h = scratch(enthalpy, cell);
    const double kinetic = 0.5 * (u * u + v * v + w * w);
    return {stored(density, cell),
            {u, v, w},
            scratch(pressure, cell),
            h,
            kinetic + gas.conduction * (h - kinetic)};
  }

  [[nodiscard]] ONEPASS_KERNEL Vector<conserved_count> compute(std::int64_t cell,
                                                               const Position& position) const {
    const Point here = point(cell);
    Vector<conserved_count> rate{};
    ONEPASS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      ONEPASS_UNROLL
      for (int m = 0; m < Radius; ++m) {
        const Point a = point(cell + (m + 1) * strides[axis]);
        const Point b = point(cell - (m + 1) * strides[axis]);
        Neighbours pair = neighbours<Even>(axis, m, position);
        pair.second_ahead *= gas.viscosity;
        pair.second_behind *= gas.viscosity;
        // Half the weighted mass flux from each pair's mean density and mean velocity.
        const double out =
            0.25 * pair.first_ahead * ((here.rho + a.rho) * (here.u[axis] + a.u[axis]));
        const double in =
            0.25 * pair.first_behind * ((here.rho + b.rho) * (here.u[axis] + b.u[axis]));
        rate.at[density] += 2 * (in - out);
        ONEPASS_UNROLL
        for (int i = 0; i < 3; ++i) {
          rate.at[momentum + i] += in * (here.u[i] + b.u[i]) - out * (here.u[i] + a.u[i]) +
                                   pair.curvature(a.u[i], here.u[i], b.u[i]);
        }
        rate.at[momentum + axis] -= pair.slope(a.p, here.p, b.p);
        rate.at[energy] +=
            in * (here.h + b.h) - out * (here.h + a.h) + pair.curvature(a.heat, here.heat, b.heat);
      }
      rate.at[momentum + axis] +=
          gas.viscosity * (1.0 / 3) * derivative<Radius, Even>(dilatation, axis, cell, position);
      rate.at[energy] +=
          gas.viscosity * derivative<Radius, Even>(work + axis, axis, cell, position, true);
    }
    return advanced(cell, rate);
  }
};

}  // namespace
}  // namespace onepass::solver::navier_stokes
