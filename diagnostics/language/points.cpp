// Turns a list, a line, a plane or a sphere into the columns of a set.
//
// Each shape is an origin plus a few vectors, with a column of factors for each vector. If they are
// all constant, the positions are worked out here and become columns themselves. Otherwise every
// sample computes them, so a set that moves needs no new columns.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "diagnostics/language/sets.hpp"
#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/text.hpp"
#include "reductions/statistics/rows.hpp"

namespace onepass::detail {
namespace {

using Numbers = std::vector<double>;
using Arrow = std::vector<Quantity>;  ///< Three components.

/// The root of Legendre's polynomial of degree n that is number i from the top, and its weight.
std::pair<double, double> gauss_legendre(std::int64_t n, std::int64_t i) {
  const auto degree = static_cast<double>(n);
  double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (degree + 0.5));
  double slope = 0;
  for (int newton = 0; newton < 8; ++newton) {
    double value = 1;
    double before = 0;
    for (std::int64_t j = 1; j <= n; ++j) {
      const auto k = static_cast<double>(j);
      before = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * before) / k);
    }
    slope = degree * (x * value - before) / (x * x - 1);
    x -= value / slope;
  }
  return {x, 2 / ((1 - x * x) * slope * slope)};
}

class PointMaker {
 public:
  PointMaker(Graph& graph, int set, const std::string& label,
             const SetDefinition::Translate& translate, Scope& scope)
      : graph_(graph),
        number_(set),
        set_(graph.sets.at(set)),
        label_(label),
        translate_(translate),
        scope_(scope) {}

  void operator()(const Points::List& list) {
    number_points({std::ssize(list.at)}, 1);
    std::vector<Arrow> points;
    for (const Expression& point : list.at) points.push_back(arrow(point, true));
    for (int axis = 0; axis < 3; ++axis) {
      Numbers fixed;
      for (const Arrow& point : points) fixed.push_back(point[axis]->constant);
      set_.position[axis] = column(std::move(fixed));
      for (std::size_t i = 0; i < points.size(); ++i) {
        const Quantity x = points[i][axis];
        if (x->form == Form::constant) {
          check_inside(axis, x->constant, i, false);
        } else {
          set_.position[axis] = select(Quantity(graph_, set_.id) == static_cast<double>(i), x,
                                       Quantity(graph_, set_.position[axis]));
        }
      }
    }
  }

  void operator()(const Points::Line& line) {
    number_points({line.count}, 2);
    const Arrow from = arrow(line.from, true);
    Arrow along = arrow(line.to, true);
    for (int axis = 0; axis < 3; ++axis) along[axis] = along[axis] - from[axis];
    const auto steps = static_cast<double>(line.count - 1);
    place(from, {along}, {each([&](std::int64_t i) { return static_cast<double>(i) / steps; })});
    // The trapezoid rule.
    const auto share = [&](std::int64_t i) {
      return (i % (line.count - 1) == 0 ? 0.5 : 1) / steps;
    };
    if (is_cartesian()) set_.measure = length(along) * column(each(share));
  }

  void operator()(const Points::Plane& plane) {
    const std::int64_t n = plane.count[0];
    const std::int64_t m = plane.count[1];
    number_points({m, n}, 1);
    const Arrow origin = arrow(plane.origin, true);
    const Arrow a = arrow(plane.edges[0], false);
    const Arrow b = arrow(plane.edges[1], false);
    const auto middle = [](std::int64_t i, std::int64_t of) {
      return (static_cast<double>(i) + 0.5) / static_cast<double>(of);
    };
    place(origin, {a, b},
          {each([&](std::int64_t i) { return middle(i % n, n); }),
           each([&](std::int64_t i) { return middle(i / n, m); })});
    if (!is_cartesian()) return;
    Arrow across;
    for (int i = 0; i < 3; ++i) {
      const Quantity first = a[(i + 1) % 3] * b[(i + 2) % 3];
      across.push_back(first - a[(i + 2) % 3] * b[(i + 1) % 3]);
    }
    const Quantity area = length(across);
    if (area->form == Form::constant && area->constant == 0) fail("its edges span no area");
    set_.measure = area / static_cast<double>(count_);
    set_normal([&](std::size_t axis) { return across[axis] / area; });
  }

  void operator()(const Points::Sphere& sphere) {
    if (!is_cartesian()) fail("a sphere needs Cartesian coordinates");
    check_count(static_cast<double>(sphere.count), 1);
    const auto rings =
        static_cast<std::int64_t>(std::ceil(std::sqrt(static_cast<double>(sphere.count) / 2)));
    number_points({2 * rings * rings}, 1);
    const Arrow centre = arrow(sphere.centre, true);
    const Value given = known(sphere.radius);
    const Quantity radius(graph_, given[0].node);
    if (!given.is_scalar() || (radius->form == Form::constant && radius->constant <= 0))
      fail("its radius must be a number above 0");
    std::vector<Numbers> outward(3);
    Numbers angles;
    const double step = std::numbers::pi / static_cast<double>(rings);
    for (std::int64_t ring = 0; ring < rings; ++ring) {
      const auto [height, weight] = gauss_legendre(rings, ring);
      const double width = std::sqrt((1 - height) * (1 + height));
      for (std::int64_t i = 0; i < 2 * rings; ++i) {
        outward[0].push_back(width * std::cos((static_cast<double>(i) + 0.5) * step));
        outward[1].push_back(width * std::sin((static_cast<double>(i) + 0.5) * step));
        outward[2].push_back(height);
        angles.push_back(weight * step);
      }
    }
    const Quantity zero = constant(graph_, 0);
    place(centre, {{radius, zero, zero}, {zero, radius, zero}, {zero, zero, radius}}, outward);
    const Quantity square = radius * radius;
    set_.measure = square * column(std::move(angles));
    set_normal([&](std::size_t axis) { return column(outward[axis]); });
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(label_ + cause); }

  [[nodiscard]] bool is_cartesian() const {
    return graph_.mesh().geometry.coordinates == Coordinates::cartesian;
  }

  static Quantity length(const Arrow& of) {
    Quantity square = of[0] * of[0];
    for (const int axis : {1, 2}) square = square + of[axis] * of[axis];
    return operate(Op::sqrt, square);
  }

  [[nodiscard]] Numbers each(const std::function<double(std::int64_t)>& of_point) const {
    Numbers values(count_);
    for (std::int64_t i = 0; i < count_; ++i) values[i] = of_point(i);
    return values;
  }

  Quantity column(Numbers values) {
    const auto at = std::ranges::find(set_.columns, values) - set_.columns.begin();
    if (at == std::ssize(set_.columns)) set_.columns.push_back(std::move(values));
    set_.types.resize(set_.columns.size(), ColumnType::float64);
    return {graph_, graph_.column(number_, static_cast<int>(at))};
  }

  void check_count(double count, int least) const {
    if (count < least || count > max_points)
      fail(fmt::format("it must have from {} to {} points, not {}", least, max_points, count));
  }

  /// Takes the length of each dimension, of which the last varies fastest.
  void number_points(const std::vector<std::int64_t>& shape, int least) {
    double all = 1;
    for (const std::int64_t length : shape) {
      check_count(static_cast<double>(length), least);
      check_count(all *= static_cast<double>(length), least);
      scope_.signature = hash_of(static_cast<std::uint64_t>(length), scope_.signature);
    }
    count_ = static_cast<std::int64_t>(all);
    set_.id = column(each([](std::int64_t i) { return static_cast<double>(i); }));
    std::int64_t stride = count_;
    for (const std::int64_t length : shape) {
      stride /= length;
      const Quantity index = column(each([&](std::int64_t i) {
        const std::int64_t own = i / stride % length;
        return static_cast<double>(own);
      }));
      set_.numbering.add(graph_.row_key(number_, index, static_cast<int>(length)));
    }
  }

  /// A value that is known before any pass.
  Value known(const Expression& expression) {
    Value value = translate_(expression, no_set);
    for (const Translation& scalar : value.components) {
      const Node& node = graph_[scalar.node];
      if (node.per_cell || node.passes > 0 || node.over_time || node.keys != no_keys)
        fail(quote(expression.text) + " may use only numbers, constants, parameters and the clock");
      if (node.form == Form::constant && !std::isfinite(node.constant))
        fail(quote(expression.text) + " is not finite");
    }
    scope_.signature = hash_of(value.signature(), scope_.signature);
    return value;
  }

  Arrow arrow(const Expression& expression, bool is_position) {
    const Value value = known(expression);
    Arrow made;
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_given = axis < std::ssize(value.components);
      if (value.shape.size() > 1 || value.size() > 3 || (!is_given && !graph_.mesh().flat(axis)))
        fail(quote(expression.text) + " must be a vector with a component for each axis");
      made.emplace_back(
          graph_, is_given ? value[axis].node
                           : graph_.constant(is_position ? graph_.mesh().centre(axis, 0) : 0));
    }
    return made;
  }

  void check_inside(int axis, double x, std::size_t point, bool may_wrap) const {
    const Mesh& mesh = graph_.mesh();
    const double lower = mesh.grid.lower[axis];
    const double upper = mesh.grid.upper[axis];
    if (mesh.flat(axis) || (may_wrap && mesh.wraps(axis)) ||
        std::abs(x - std::clamp(x, lower, upper)) <= mesh.round_off(axis))
      return;
    fail(fmt::format("point {} is outside the domain: it has {}={}, and the domain spans {} to {}",
                     point, axis_names[axis], x, lower, upper));
  }

  void place(const Arrow& origin, const std::vector<Arrow>& vectors,
             const std::vector<Numbers>& factors) {
    for (int axis = 0; axis < 3; ++axis) {
      bool moves = origin[axis]->form != Form::constant;
      for (const Arrow& vector : vectors) moves |= vector[axis]->form != Form::constant;
      Quantity moving = origin[axis];
      Numbers fixed(count_, origin[axis]->constant);
      for (std::size_t k = 0; k < vectors.size(); ++k) {
        const Quantity component = vectors[k][axis];
        if (moves) moving = moving + component * column(factors[k]);
        for (std::int64_t i = 0; i < count_; ++i) fixed[i] += component->constant * factors[k][i];
      }
      for (std::int64_t i = 0; i < count_ && !moves; ++i) check_inside(axis, fixed[i], i, true);
      set_.position[axis] = moves ? moving : column(std::move(fixed));
    }
  }

  void set_normal(const std::function<NodeId(std::size_t)>& component) {
    scope_.normal = Value({3}, [&](std::size_t axis) {
      return Translation{.node = component(axis), .signature = hash_of(axis, hash_of("normal"))};
    });
  }

  Graph& graph_;
  int number_;
  RowSet& set_;
  const std::string& label_;
  const SetDefinition::Translate& translate_;
  Scope& scope_;
  std::int64_t count_ = 0;
};

}  // namespace

void open_points(Graph& graph, int set, const Points& points, const std::string& label,
                 const SetDefinition::Translate& translate, Scope& scope) {
  std::visit(PointMaker(graph, set, label, translate, scope), points.shape);
  for (int axis = 0; axis < 3; ++axis) {
    scope.columns[axis_names[axis]] = Translation{.node = graph.sets.at(set).position[axis],
                                                  .signature = hash_of(axis_names[axis])};
  }
  graph.sets.at(set).valid = set_statistics::is_own(graph, set);
}

}  // namespace onepass::detail
