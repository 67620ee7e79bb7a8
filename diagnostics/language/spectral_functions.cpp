// The functions that take Fourier transforms.

#include <bit>

#include "diagnostics/language/call.hpp"
#include "diagnostics/language/functions.hpp"
#include "reductions/graph/missing.hpp"

namespace onepass::detail {
namespace {

/// What along= and by= say. Without along=, every axis that is no key is transformed.
struct Directions {
  explicit Directions(const Call& call) : keys(call.selection().keys), axes(call.along()) {
    const Graph& graph = call.graph();
    if (graph.planes(keys) != keys) call.fail("its by= takes only x, y and z");
    if (call.has("along")) return;
    axes = 7;
    for (const NodeId key : keys) axes &= ~(1U << graph.axis_of(key));
  }

  Keys keys;
  unsigned axes;
};

/// A transform cannot leave a cell out, so a missing one is NaN.
Sited to_transform(const Call& call, const Translation& scalar) {
  const auto [node, sites] = Call::value_of(scalar);
  return {nan_if_missing(call.graph(), call.in_reduction(node)), sites};
}

/// It adds up the power of all its arguments' components.
Value spectrum(Call& call) {
  call.expect(std::max<std::size_t>(call.count(), 1), {"along", "by", "part"});
  const auto [keys, axes] = Directions(call);
  std::vector<Sited> arguments;
  for (std::size_t i = 0; i < call.count(); ++i) {
    for (const Translation& component : call.whole(i).components)
      arguments.push_back(to_transform(call, component));
  }
  if (!call.has("part"))
    return call.finish_all({statistics::spectrum(call.graph(), arguments, axes, keys)});
  const std::vector<const SyntaxNode*> part = call.labels("part");
  if (part.size() != 1 || (part[0]->name != "solenoidal" && part[0]->name != "compressive"))
    call.fail("part= must be solenoidal or compressive");
  using statistics::Helmholtz;
  return call.finish_all({statistics::helmholtz_spectrum(
      call.graph(), arguments,
      part[0]->name == "solenoidal" ? Helmholtz::solenoidal : Helmholtz::compressive, axes, keys)});
}

/// Of two vectors, it adds up the components, as `dot` does.
Value cospectrum(Call& call) {
  call.expect(2, {"along", "by"});
  const Directions directions(call);
  const auto of_component = [&](std::size_t i) {
    return statistics::cospectrum(call.graph(), to_transform(call, call.whole(0)[i]),
                                  to_transform(call, call.whole(1)[i]), directions.axes,
                                  directions.keys);
  };
  const Shape shape = call.shape();
  if (call.whole(0).is_scalar() || call.whole(1).is_scalar()) {
    return {shape, [&](std::size_t i) {
              call.choose_component(i);
              return call.finish({of_component(i)});
            }};
  }
  Quantity total = of_component(0);
  for (std::size_t i = 1; i < call.whole(0).size(); ++i) total = total + of_component(i);
  return call.finish_all({total});
}

Value correlation(Call& call) {
  call.expect(call.count() == 1 ? 1 : 2, {"along", "by"});
  if (!std::has_single_bit(call.along())) call.fail("it needs one axis, as in along=x");
  const Directions directions(call);
  return {call.shape(), [&](std::size_t i) {
            call.choose_component(i);
            return call.finish(
                {statistics::correlation(call.graph(), to_transform(call, call.scalar(0)),
                                         to_transform(call, call.scalar(call.count() - 1)),
                                         std::countr_zero(directions.axes), directions.keys)});
          }};
}

}  // namespace

void add_spectral_functions(std::map<std::string, VectorFunction>& table) {
  table.insert({{"spectrum", spectrum}, {"cospectrum", cospectrum}, {"correlation", correlation}});
}

}  // namespace onepass::detail
