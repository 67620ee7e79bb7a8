#pragma once
// Sets of diagnostics that share their fields, each as text for the service and as code written by
// hand for its rivals. In the results of both, sums come first, then minima, then maxima.
// The rivals multiply by 1 / rho, as a careful author would; the service must round each quotient.

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "onepass/service.hpp"

#ifdef __CUDACC__
#define ONEPASS_MIX __host__ __device__ __forceinline__
#else
#define ONEPASS_MIX [[gnu::always_inline]] inline
#endif

namespace onepass::bench {

constexpr int mix_cells = 256;
constexpr int mix_ghosts = 2;
constexpr std::int64_t mix_side = mix_cells + 2 * mix_ghosts;
constexpr std::int64_t mix_size = mix_side * mix_side * mix_side;
constexpr double mix_length = 2 * std::numbers::pi;
constexpr double mix_spacing = mix_length / mix_cells;
const Grid mix_grid{.cells = {mix_cells, mix_cells, mix_cells},
                    .upper = {mix_length, mix_length, mix_length}};

/// The Taylor-Green vortex at Mach 0.1 as rho, mx, my, mz and E, then a magnetic field.
struct TaylorGreen {
  ONEPASS_MIX double operator()(long long field, long long i, long long j, long long k) const {
    const double x = (static_cast<double>(i) + 0.5) * mix_spacing;
    const double y = (static_cast<double>(j) + 0.5) * mix_spacing;
    const double z = (static_cast<double>(k) + 0.5) * mix_spacing;
    const double p0 = 1 / (1.4 * 0.01);
    const double p = p0 + (cos(2 * x) + cos(2 * y)) * (cos(2 * z) + 2) / 16;
    const double rho = p / p0;
    const double u = sin(x) * cos(y) * cos(z);
    const double v = -cos(x) * sin(y) * cos(z);
    const double values[]{rho,
                          rho * u,
                          rho * v,
                          0,
                          p / 0.4 + 0.5 * rho * (u * u + v * v),
                          cos(x) * sin(y) * sin(z),
                          sin(x) * cos(y) * sin(z),
                          0.3 - 2 * sin(x) * sin(y) * cos(z)};
    return values[field];
  }
};

ONEPASS_MIX std::int64_t mix_element(std::int64_t i, std::int64_t j, std::int64_t k) {
  return ((k + mix_ghosts) * mix_side + j + mix_ghosts) * mix_side + i + mix_ghosts;
}

template <int Count>
struct Terms {
  double at[Count];
};

/// Fourth order, of a function of the offset from the cell.
template <class Value>
ONEPASS_MIX double difference(int axis, const Value& value) {
  const std::int64_t s = axis == 0 ? 1 : axis == 1 ? mix_side : mix_side * mix_side;
  return (value(s) - value(-s)) * (2 / (3 * mix_spacing)) -
         (value(2 * s) - value(-2 * s)) * (1 / (12 * mix_spacing));
}

struct MixText {
  std::vector<std::string> fields;
  std::vector<std::pair<std::string, std::string>> derived;
  std::vector<std::string> diagnostics;

  /// `data` holds the fields one after another.
  void define(Service& service, Memory memory, const double* data) const {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      service.add_field(fields[i], dense_view(memory, data + i * mix_size, {{}, mix_grid.cells},
                                              {mix_ghosts, mix_ghosts, mix_ghosts}));
    }
    for (const auto& [name, text] : derived) service.add_derived_field(name, text);
  }
};

/// Thirty diagnostics of a compressible flow. The first five sums are integrals; the rest, means.
template <bool Gradients>
struct Flow30 {
  static constexpr int fields = 5, integrals = 5, sums = 19, minima = 4, count = 30;

  static MixText text() {
    const auto either = [](const char* with, const char* without) {
      return Gradients ? with : without;
    };
    return {{"rho", "mx", "my", "mz", "E"},
            {{"u", "mx/rho"},
             {"v", "my/rho"},
             {"w", "mz/rho"},
             {"p", "(1.4 - 1)*(E - 0.5*(mx*u + my*v + mz*w))"},
             {"T", "p/rho"},
             {"speed2", "u^2 + v^2 + w^2"},
             {"speed", "sqrt(speed2)"},
             {"sound", "sqrt(1.4*T)"},
             {"ox", "ddy(w) - ddz(v)"},
             {"oy", "ddz(u) - ddx(w)"},
             {"oz", "ddx(v) - ddy(u)"},
             {"o2", "ox^2 + oy^2 + oz^2"}},
            {"integral(rho)",
             "integral(mx)",
             "integral(my)",
             "integral(mz)",
             "integral(E)",
             "mean(0.5*rho*speed2)",
             "mean(p)",
             "mean(T)",
             "mean(u^2)",
             "mean(v^2)",
             "mean(w^2)",
             "mean(u*v)",
             "mean(u*w)",
             "mean(v*w)",
             "mean(rho^2)",
             "mean(p^2)",
             either("mean(0.5*rho*o2)", "mean(T^2)"),
             either("mean(u*ox + v*oy + w*oz)", "mean(u*p)"),
             either("mean(p*(ddx(u) + ddy(v) + ddz(w)))", "mean(speed)"),
             "min(rho)",
             "min(p)",
             "min(T)",
             "min(u)",
             "max(rho)",
             "max(p)",
             "max(T)",
             "max(u)",
             "max(speed/sound)",
             "max(speed + sound)",
             either("max(o2)", "max(speed)")}};
  }

  ONEPASS_MIX static Terms<count> terms(const double* q) {
    const double rho = q[0], mx = q[mix_size], my = q[2 * mix_size], mz = q[3 * mix_size],
                 e = q[4 * mix_size];
    const double volume = 1 / rho, u = mx * volume, v = my * volume, w = mz * volume;
    const double p = (1.4 - 1) * (e - 0.5 * (mx * u + my * v + mz * w)), t = p * volume;
    const double speed2 = u * u + v * v + w * w, speed = sqrt(speed2), sound = sqrt(1.4 * t);
    Terms<4> last{{t * t, u * p, speed, speed}};
    if constexpr (Gradients) {
      const auto d = [q](int component, int axis) {
        return difference(axis, [=](std::int64_t at) {
          return q[(1 + component) * mix_size + at] * (1 / q[at]);
        });
      };
      const double ox = d(2, 1) - d(1, 2), oy = d(0, 2) - d(2, 0), oz = d(1, 0) - d(0, 1);
      const double o2 = ox * ox + oy * oy + oz * oz;
      last = {{0.5 * rho * o2, u * ox + v * oy + w * oz, p * (d(0, 0) + d(1, 1) + d(2, 2)), o2}};
    }
    return {{rho,
             mx,
             my,
             mz,
             e,
             0.5 * rho * speed2,
             p,
             t,
             u * u,
             v * v,
             w * w,
             u * v,
             u * w,
             v * w,
             rho * rho,
             p * p,
             last.at[0],
             last.at[1],
             last.at[2],
             rho,
             p,
             t,
             u,
             rho,
             p,
             t,
             u,
             speed / sound,
             speed + sound,
             last.at[3]}};
  }
};

/// Twenty-four diagnostics of a magnetised flow, with the current and the divergence of B.
struct Mhd24 {
  static constexpr int fields = 8, integrals = 5, sums = 17, minima = 3, count = 24;

  static MixText text() {
    return {{"rho", "mx", "my", "mz", "E", "bx", "by", "bz"},
            {{"u", "mx/rho"},
             {"v", "my/rho"},
             {"w", "mz/rho"},
             {"b2", "bx^2 + by^2 + bz^2"},
             {"kinetic", "0.5*(mx*u + my*v + mz*w)"},
             {"p", "2/3*(E - kinetic - 0.5*b2)"},
             {"jx", "ddy(bz) - ddz(by)"},
             {"jy", "ddz(bx) - ddx(bz)"},
             {"jz", "ddx(by) - ddy(bx)"},
             {"j2", "jx^2 + jy^2 + jz^2"},
             {"div", "ddx(bx) + ddy(by) + ddz(bz)"}},
            {"integral(rho)",
             "integral(E)",
             "integral(bx)",
             "integral(by)",
             "integral(bz)",
             "mean(kinetic)",
             "mean(0.5*b2)",
             "mean(p)",
             "mean(u*bx + v*by + w*bz)",
             "mean(-bx*by)",
             "mean(mx*v)",
             "mean(v*bz - w*by)",
             "mean(w*bx - u*bz)",
             "mean(u*by - v*bx)",
             "mean(j2)",
             "mean(jx*bx + jy*by + jz*bz)",
             "mean(div^2)",
             "min(rho)",
             "min(p)",
             "min(2*p/b2)",
             "max(b2)",
             "max(j2)",
             "max(abs(div))",
             "max(sqrt((5/3*p + b2)/rho))"}};
  }

  ONEPASS_MIX static Terms<count> terms(const double* q) {
    const double rho = q[0], mx = q[mix_size], my = q[2 * mix_size], mz = q[3 * mix_size],
                 e = q[4 * mix_size];
    const double bx = q[5 * mix_size], by = q[6 * mix_size], bz = q[7 * mix_size];
    const double volume = 1 / rho, u = mx * volume, v = my * volume, w = mz * volume;
    const double b2 = bx * bx + by * by + bz * bz;
    const double kinetic = 0.5 * (mx * u + my * v + mz * w), p = 2.0 / 3 * (e - kinetic - 0.5 * b2);
    const auto d = [q](int component, int axis) {
      return difference(axis, [=](std::int64_t at) { return q[(5 + component) * mix_size + at]; });
    };
    const double jx = d(2, 1) - d(1, 2), jy = d(0, 2) - d(2, 0), jz = d(1, 0) - d(0, 1);
    const double j2 = jx * jx + jy * jy + jz * jz, div = d(0, 0) + d(1, 1) + d(2, 2);
    return {{rho,
             e,
             bx,
             by,
             bz,
             kinetic,
             0.5 * b2,
             p,
             u * bx + v * by + w * bz,
             -bx * by,
             mx * v,
             v * bz - w * by,
             w * bx - u * bz,
             u * by - v * bx,
             j2,
             jx * bx + jy * by + jz * bz,
             div * div,
             rho,
             p,
             2 * p / b2,
             b2,
             j2,
             fabs(div),
             sqrt((5.0 / 3 * p + b2) * volume)}};
  }
};

/// Twenty diagnostics of a reacting scalar in a flow. No kernel was tuned on these.
struct Flame20 {
  static constexpr int fields = 4, integrals = 2, sums = 15, minima = 2, count = 20;

  static MixText text() {
    return {{"c", "u", "v", "w"},
            {{"burning", "(1 - c)*exp(-8/c)"},
             {"g2", "ddx(c)^2 + ddy(c)^2 + ddz(c)^2"},
             {"carried", "u*ddx(c) + v*ddy(c) + w*ddz(c)"}},
            {"integral(c)",
             "integral(burning)",
             "mean(c^2)",
             "mean(c^3)",
             "mean(c^4)",
             "mean(u*c)",
             "mean(v*c)",
             "mean(w*c)",
             "mean(g2)",
             "mean(sqrt(g2))",
             "mean(carried)",
             "mean(c*carried)",
             "mean(abs(u))",
             "mean(if(c > 1, u, 0))",
             "mean(u^2 + v^2 + w^2)",
             "min(c)",
             "min(carried)",
             "max(burning)",
             "max(g2)",
             "max(abs(u) + abs(v) + abs(w))"}};
  }

  ONEPASS_MIX static Terms<count> terms(const double* q) {
    const double c = q[0], u = q[mix_size], v = q[2 * mix_size], w = q[3 * mix_size];
    const auto d = [q](int axis) {
      return difference(axis, [=](std::int64_t at) { return q[at]; });
    };
    const double burning = (1 - c) * exp(-8 / c), g2 = d(0) * d(0) + d(1) * d(1) + d(2) * d(2);
    const double carried = u * d(0) + v * d(1) + w * d(2);
    return {{c,
             burning,
             c * c,
             c * c * c,
             c * c * c * c,
             u * c,
             v * c,
             w * c,
             g2,
             sqrt(g2),
             carried,
             c * carried,
             fabs(u),
             c > 1 ? u : 0,
             u * u + v * v + w * w,
             c,
             carried,
             burning,
             g2,
             fabs(u) + fabs(v) + fabs(w)}};
  }
};

template <class Mix>
ONEPASS_MIX constexpr double identity(int i) {
  return i < Mix::sums ? 0 : i < Mix::sums + Mix::minima ? HUGE_VAL : -HUGE_VAL;
}

template <class Mix>
ONEPASS_MIX double combine(int i, double a, double b) {
  return i < Mix::sums ? a + b : i < Mix::sums + Mix::minima ? (b < a ? b : a) : (b > a ? b : a);
}

/// Turns raw sums into integrals and means.
template <class Mix>
std::vector<double> scaled(std::vector<double> totals) {
  for (int i = 0; i < Mix::sums; ++i) {
    totals[i] *= std::pow(i < Mix::integrals ? mix_spacing : 1.0 / mix_cells, 3);
  }
  return totals;
}

}  // namespace onepass::bench
