#include "diagnostics/language/value.hpp"

#include <fmt/format.h>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {

std::string describe(const Shape& shape) {
  if (shape.empty()) return "a scalar";
  if (shape.size() == 1) return fmt::format("a vector of {}", shape[0]);
  return fmt::format("a {} {}", fmt::join(shape, " x "), shape.size() == 2 ? "matrix" : "tensor");
}

Shape common_shape(const Shape& a, const Shape& b) {
  if (a.empty() || b.empty() || a == b) return a.empty() ? b : a;
  throw InputError(
      fmt::format("{} and {} cannot be combined component by component", describe(a), describe(b)));
}

Value::Value(Shape of, const std::function<Translation(std::size_t)>& component)
    : shape(std::move(of)) {
  std::size_t count = 1;
  for (const std::size_t length : shape) count = std::min(count * length, max_components + 1);
  if (count > max_components || shape.size() > max_indices) {
    throw InputError(fmt::format("{} is too large; the limits are {} components and {} indices",
                                 describe(shape), max_components, max_indices));
  }
  components.reserve(count);
  for (std::size_t i = 0; i < count; ++i) components.push_back(component(i));
}

Value Value::stack(std::span<const Value* const> items) {
  const Value& first = *items[0];
  for (const Value* item : items) {
    if (item->shape == first.shape) continue;
    throw InputError(fmt::format("the items must have one shape, and these are {} and {}",
                                 describe(first.shape), describe(item->shape)));
  }
  Shape shape = first.shape;
  shape.insert(shape.begin(), items.size());
  return {shape, [&](std::size_t i) { return (*items[i / first.size()])[i % first.size()]; }};
}

Value Value::item(std::size_t i) const {
  return {Shape(shape.begin() + 1, shape.end()),
          [&](std::size_t j) { return components[i * (size() / shape[0]) + j]; }};
}

std::uint64_t Value::signature() const {
  if (is_scalar()) return components[0].signature;
  std::uint64_t hash = hash_of("");
  for (std::size_t i = 0; i < shape[0]; ++i) hash = hash_of(item(i).signature(), hash);
  return hash;
}

std::vector<NodeId> Value::roots() const {
  std::vector<NodeId> ids;
  for (const Translation& component : components) {
    for (const NodeId id : component.roots()) ids.push_back(id);
  }
  return ids;
}

}  // namespace onepass::detail
