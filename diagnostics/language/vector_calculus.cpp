// Derivatives of scalars, vectors and matrices, in any of the coordinate systems.
//
// Components are physical ones, along unit vectors that turn as an angle changes. So the derivative
// of a vector along direction j has two parts: the slope of each component, and the turning of the
// unit vectors. The turning is absent on a Cartesian grid, which leaves the plain ddx, ddy and ddz.

#include "diagnostics/language/call.hpp"
#include "diagnostics/language/scalar.hpp"
#include "reductions/statistics/geometry.hpp"

namespace onepass::detail {
namespace {

/// Gives a vector's or a matrix's component by its number.
using Components = std::function<Scalar(std::size_t)>;

class Calculus {
 public:
  explicit Calculus(const Call& call)
      : call_(call), graph_(call.graph()), value_(only_argument(call)) {}

  [[nodiscard]] Value along_coordinate(int axis) const {
    return {value_.shape, [&](std::size_t i) { return partial(component(i), axis).translation; }};
  }

  [[nodiscard]] Value grad() const {
    if (is_curved()) expect_directions();
    Shape shape = value_.shape;
    shape.push_back(3);
    return {shape,
            [&](std::size_t i) { return derivative(i / 3, static_cast<int>(i % 3)).translation; }};
  }

  /// Of a matrix, it is the divergence of each row.
  [[nodiscard]] Value div() {
    add_third_component();
    if (value_.is_scalar() || value_.shape.back() != 3)
      refuse("a vector of 3, or a matrix of such rows");
    if (is_curved()) expect_directions();
    return {Shape(value_.shape.begin(), value_.shape.end() - 1), [&](std::size_t row) {
              Scalar total;
              for (int j = 0; j < 3; ++j)
                total =
                    total + (value_.shape.size() == 1 ? outflow(j) : derivative(3 * row + j, j));
              return total.translation;
            }};
  }

  [[nodiscard]] Value curl() {
    add_third_component();
    if (value_.shape != Shape{3}) refuse("a vector of 3");
    return {{3}, [&](std::size_t i) {
              const auto j = static_cast<int>((i + 1) % 3);
              const auto k = static_cast<int>((i + 2) % 3);
              const Scalar first = derivative(k, j);
              return (first - derivative(j, k)).translation;
            }};
  }

  /// The sum over the directions of the second derivative, plus the first times widening().
  [[nodiscard]] Value lap() const {
    if (is_curved()) expect_directions();
    return {value_.shape, [&](std::size_t i) {
              const NodeId at_centre = staggering::centre(graph_, Call::value_of(value_[i])).node;
              const Components plain = [&](std::size_t n) { return component(n); };
              Scalar total;
              for (int j = 0; j < 3; ++j) {
                const Components slopes = [&](std::size_t n) { return slope(component(n), j); };
                const Components turned = [&](std::size_t n) { return turning(plain, n, j); };
                total = total + second_slope(at_centre, j);
                const Scalar mixed = turning(slopes, i, j);
                total = total + (mixed + mixed) + turning(turned, i, j);
                if (const Scalar rate = widening(j); !rate.is_absent())
                  total = total + rate * derivative(i, j);
              }
              Translation made = total.translation;
              made.timed = value_[i].timed;
              return with_signature(graph_, made, "lap", {{"", value_[i].signature}});
            }};
  }

 private:
  static const Value& only_argument(const Call& call) {
    if (call.count() > 1) call.fail("it takes one argument; write a vector as [u, v, w]");
    call.expect(1);
    return call.whole(0);
  }

  [[noreturn]] void refuse(const char* wanted) const {
    call_.fail(fmt::format("it takes {}, not {}", wanted, describe(value_.shape)));
  }

  void expect_directions() const {
    if (std::ranges::count(value_.shape, 3) != std::ssize(value_.shape))
      refuse("a scalar, or 3 components along each index, in these coordinates");
  }

  /// On a grid of one plane, [u, v] stands for [u, v, 0].
  void add_third_component() {
    if (value_.shape != Shape{2} || graph_.grid().cells[2] > 1) return;
    value_.shape = {3};
    value_.components.push_back(number(graph_, 0));
  }

  [[nodiscard]] bool is_curved() const {
    return graph_.mesh().geometry.coordinates != Coordinates::cartesian;
  }

  [[nodiscard]] Scalar component(std::size_t i) const { return {&graph_, value_[i]}; }

  /// A value at the centres that the language has no word for. `name` makes its signature.
  [[nodiscard]] Scalar centred(std::optional<Quantity> value, const std::string& name) const {
    if (!value) return {};
    return {&graph_, {.node = *value, .signature = hash_of(name), .sites = at_centres}};
  }

  [[nodiscard]] Scalar curvature(int line, int towards) const {
    return centred(geometry::curvature(graph_, line, towards),
                   fmt::format("curvature {} {}", line, towards));
  }

  /// As ddx, ddy and ddz.
  [[nodiscard]] Scalar partial(const Scalar& of, int axis) const {
    Translation made =
        Translation::of(staggering::derivative(graph_, Call::value_of(of.translation), axis));
    made.timed = of.translation.timed;
    return {&graph_, with_signature(graph_, made, std::string("dd") + axis_names[axis],
                                    {{"", of.translation.signature}})};
  }

  /// Turns a derivative along an angle into one along its arc.
  [[nodiscard]] Scalar per_length(const Scalar& of, int axis) const {
    const std::optional<Quantity> scale = geometry::scale_factor(graph_, axis);
    return scale && graph_[of.translation.node].per_cell ? of * centred(1.0 / *scale, "per length")
                                                         : of;
  }

  [[nodiscard]] Scalar slope(const Scalar& of, int axis) const {
    return per_length(partial(of, axis), axis);
  }

  [[nodiscard]] Scalar second_slope(NodeId at_centre, int axis) const {
    const Scalar second = centred(geometry::derivative({graph_, at_centre}, axis, true), "second");
    return per_length(per_length(second, axis), axis);
  }

  /// What the turning of the unit vectors adds to component i of a derivative along direction j.
  [[nodiscard]] Scalar turning(const Components& of, std::size_t i, int j) const {
    Scalar total;
    for (std::size_t stride = 1; is_curved() && stride < value_.size(); stride *= 3) {
      const auto own = static_cast<int>(i / stride % 3);
      const auto term = [&](int towards, int other) {
        const Scalar rate = curvature(j, towards);
        return rate.is_absent() ? rate : rate * of(i - own * stride + other * stride);
      };
      if (own != j) total = total - term(own, j);
      for (int k = 0; k < 3 && own == j; ++k) total = total + term(k, k);
    }
    return total;
  }

  /// Component i of the derivative along direction j.
  [[nodiscard]] Scalar derivative(std::size_t i, int j) const {
    const Scalar first = slope(component(i), j);
    return first + turning([&](std::size_t n) { return component(n); }, i, j);
  }

  /// How fast the area of the faces across direction j grows along it, relative to that area.
  [[nodiscard]] Scalar widening(int j) const {
    Scalar total;
    for (int line = 0; line < 3; ++line) total = total + curvature(line, j);
    return total;
  }

  /// The part of a vector's divergence that comes from component j.
  [[nodiscard]] Scalar outflow(int j) const {
    const Scalar own = component(j);
    const Sited value = Call::value_of(own.translation);
    if (!is_curved() || value.sites[j] != Site::face) {
      const Scalar first = slope(own, j);
      return first + widening(j) * own;
    }
    // The flux is taken at the middle of each face.
    const Quantity middles(graph_, staggering::centre_along(graph_, value, ~(1U << j)).node);
    return centred(geometry::net_outflow(middles, j),
                   fmt::format("outflow {} {}", j, own.translation.signature));
  }

  const Call& call_;
  Graph& graph_;
  Value value_;
};

}  // namespace

void add_vector_calculus(std::map<std::string, VectorFunction>& table) {
  for (int axis = 0; axis < 3; ++axis) {
    table[std::string("dd") + axis_names[axis]] = [axis](Call& call) {
      return Calculus(call).along_coordinate(axis);
    };
  }
  table["grad"] = [](Call& call) { return Calculus(call).grad(); };
  table["div"] = [](Call& call) { return Calculus(call).div(); };
  table["curl"] = [](Call& call) { return Calculus(call).curl(); };
  table["lap"] = [](Call& call) { return Calculus(call).lap(); };
}

}  // namespace onepass::detail
