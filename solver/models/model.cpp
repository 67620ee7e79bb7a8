#include "solver/models/model.hpp"

#include <fmt/core.h>

namespace onepass::solver {

struct AdvectionDiffusion;
struct NavierStokes;

namespace {

template <class Tag>
std::unique_ptr<Model> make_on(const Entry& input, const Mesh& mesh, const Names& offered,
                               [[maybe_unused]] Backend backend) {
#ifdef ONEPASS_HAS_CUDA
  if (backend == Backend::cuda) return make<Tag, Backend::cuda>(input, mesh, offered);
#endif
  return make<Tag, Backend::cpu>(input, mesh, offered);
}

}  // namespace

std::unique_ptr<Model> make_model(const Entry& input, const Mesh& mesh, const Names& offered,
                                  Backend backend) {
  const std::map<std::string, decltype(&make_model)> models{
      {"advection_diffusion", make_on<AdvectionDiffusion>},
      {"navier_stokes", make_on<NavierStokes>},
  };
  std::vector<std::string> names;
  names.reserve(models.size());
  for (const auto& model : models) names.push_back(model.first);
  return models.at(names[input["model"]["name"].choice(names)])(input, mesh, offered, backend);
}

std::array<Entry, 3> per_axis(const Entry& entry) {
  const std::vector<Entry> items = entry.items();
  if (items.size() == 1) return {items[0], items[0], items[0]};
  if (items.size() != 3) {
    entry.fail(fmt::format("expected one value or three, for x, y and z, not {}", items.size()));
  }
  return {items[0], items[1], items[2]};
}

double number_at_least(const Entry& entry, double least, double otherwise) {
  const double value = entry ? entry.number() : otherwise;
  if (value < least) entry.fail(fmt::format("it must be at least {}, not {}", least, value));
  return value;
}

std::string literal(double value) { return fmt::format("{}", value); }

}  // namespace onepass::solver
