// Makes a service on a C host's grid, and turns its onepass_geometry into a Geometry.

#include <algorithm>
#include <functional>

#include "bindings/c/handle.hpp"
#include "onepass/collective.hpp"

namespace onepass::detail::c {
namespace {

void set_bounds(Corner& corner, std::span<const double> values) {
  if (values.size() > 3)
    throw InputError("lower and upper have at most three values, one for each axis");
  for (int axis = 0; axis < std::ssize(values); ++axis) corner.set(axis, values[axis]);
}

void apply_option(const std::string& word, Grid& grid, Options& options) {
  std::map<std::string, std::function<void()>> known{
      {"backend=auto", [&] { options.backend = Backend::automatic; }},
      {"backend=cpu", [&] { options.backend = Backend::cpu; }},
      {"backend=cuda", [&] { options.backend = Backend::cuda; }},
      {"sums=reproducible", [&] { options.sums = Sums::reproducible; }},
      {"sums=fast", [&] { options.sums = Sums::fast; }},
      {"partial=false", [&] { grid.partial = false; }},
      {"partial=true", [&] { grid.partial = true; }}};
  for (const int n : {2, 4, 6, 8}) known["order=" + std::to_string(n)] = [&, n] { grid.order = n; };
  choose(word, known, "unknown option ")();
}

int create_service(MPI_Comm comm, const onepass_box* domain, const Notation& notation,
                   const double* lower, int lower_count, const double* upper, int upper_count,
                   const char* options, onepass_service** service) {
  return guarded([&] {
    if (service != nullptr) *service = nullptr;
    expect_communicator(comm);
    Grid grid{.notation = notation};
    Options chosen;
    together(comm, [&] {
      given(service, "the place for the service");
      grid.cells = triple(given(domain, "the domain")->cells);
      grid.origin = triple(domain->first);
      if (notation.axes.empty()) throw InputError("cells must have one to three values");
      set_bounds(grid.lower, list(lower, lower_count));
      set_bounds(grid.upper, list(upper, upper_count));
      for (const std::string& word : words_of(options)) apply_option(word, grid, chosen);
    });
    *service = new onepass_service{.service = {comm, grid, chosen}};
  });
}

Coordinates coordinates_of(const char* name) {
  using enum Coordinates;
  const std::map<std::string, Coordinates> known{
      {"cartesian", cartesian}, {"cylindrical", cylindrical}, {"spherical", spherical}};
  return name == nullptr ? cartesian : choose(name, known, "unknown coordinates ");
}

bool asks_for_equal_faces(const char* finer_faces) {
  if (finer_faces == nullptr) return false;
  if (std::string(finer_faces) == "equal") return true;
  throw InputError("finer_faces can only be 'equal', not " + quote(finer_faces));
}

/// The faces or the centres of one axis, as a Geometry holds them.
struct AxisPositions {
  std::vector<double>& coarsest;
  std::vector<std::vector<double>>& finer;
  Stretching& function;
};

/// Cuts the lists of the finer levels off that of level 0. Each level has `extra` more points than
/// cells. A list of the wrong length is left for the service to refuse.
void split_into_levels(const AxisPositions& positions, std::int64_t cells, int extra,
                       const std::vector<Index3>& refinement, int axis) {
  if (std::ranges::none_of(refinement, [&](const Index3& ratio) { return ratio[axis] > 1; }))
    return;
  std::vector<double>* last = &positions.coarsest;
  for (std::size_t level = 0; std::ssize(*last) > cells + extra; ++level) {
    std::vector<double> rest(last->begin() + cells + extra, last->end());
    last->resize(cells + extra);
    last = &positions.finer.emplace_back(std::move(rest));
    const std::int64_t ratio = refinement[std::min(level, refinement.size() - 1)][axis];
    cells *= std::clamp<std::int64_t>(ratio, 1, std::ssize(*last));
  }
}

/// `what` names the positions in messages, as in "x faces".
void read_positions(const AxisPositions& positions, const double* values, int count,
                    const onepass_stretching& at, const std::string& what) {
  const bool listed = values != nullptr || count != 0;
  const std::array ways{listed, at.expression != nullptr, at.function != nullptr};
  if (std::ranges::count(ways, true) > 1) {
    throw InputError("give the " + what + " in one way only: a list, an expression or a function");
  }
  if (at.expression != nullptr) positions.function = stretching({at.expression, "the " + what});
  if (at.function != nullptr) {
    positions.function = [function = at.function, context = at.context](double s) {
      return function(s, context);
    };
  }
  if (!listed) return;
  // Half a list must not pass for a uniform axis.
  const std::string name = "the list of " + what;
  if (count <= 0) throw InputError(name + " has a count of " + std::to_string(count));
  given(values, name.c_str());
  positions.coarsest.assign(values, values + count);
}

Geometry geometry_of(const onepass_geometry& from, const Grid& grid) {
  Geometry to{.coordinates = coordinates_of(from.coordinates),
              .volume = or_empty(from.volume),
              .make_ghosts = from.make_ghosts != 0,
              .equal_finer_faces = asks_for_equal_faces(from.finer_faces),
              .mask = or_empty(from.mask)};
  if (from.periodic != nullptr) {
    to.periodic = {from.periodic[0] != 0, from.periodic[1] != 0, from.periodic[2] != 0};
  }
  const std::size_t levels = list(from.refinement, from.refinement_count).size();
  for (std::size_t level = 0; level < levels; ++level) {
    to.refinement.push_back(triple(from.refinement + 3 * level));
  }
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name(1, "xyz"[axis]);
    const AxisPositions faces{to.faces[axis], to.finer_faces[axis], to.face_at[axis]};
    read_positions(faces, from.faces[axis], from.face_counts[axis], from.face_at[axis],
                   name + " faces");
    split_into_levels(faces, grid.cells[axis], 1, to.refinement, axis);
    const AxisPositions centres{to.centres[axis], to.finer_centres[axis], to.centre_at[axis]};
    read_positions(centres, from.centres[axis], from.centre_counts[axis], from.centre_at[axis],
                   name + " centres");
    split_into_levels(centres, grid.cells[axis], 0, to.refinement, axis);
  }
  return to;
}

}  // namespace
}  // namespace onepass::detail::c

using namespace onepass::detail::c;

int onepass_create(MPI_Comm comm, const onepass_box* domain, const double lower[3],
                   const double upper[3], const char* options, onepass_service** service) {
  return onepass_create_with_bounds(comm, domain, lower, lower == nullptr ? 0 : 3, upper,
                                    upper == nullptr ? 0 : 3, options, service);
}

int onepass_create_with_bounds(MPI_Comm comm, const onepass_box* domain, const double* lower,
                               int lower_count, const double* upper, int upper_count,
                               const char* options, onepass_service** service) {
  return create_service(comm, domain, {onepass::Notation::Language::c}, lower, lower_count, upper,
                        upper_count, options, service);
}

/// For the Fortran module alone, whose hosts have one to three axes and their own notation.
extern "C" int onepass_detail_create(int comm, const onepass_box* domain, int axes,
                                     const double* lower, int lower_count, const double* upper,
                                     int upper_count, const char* options,
                                     onepass_service** service) {
  const onepass::Notation notation{onepass::Notation::Language::fortran,
                                   std::string("xyz", axes < 1 || axes > 3 ? 0 : axes)};
  return create_service(from_fortran(comm), domain, notation, lower, lower_count, upper,
                        upper_count, options, service);
}

int onepass_set_geometry(onepass_service* service, const onepass_geometry* geometry) {
  return with(service, [&](onepass::Service& s) {
    s.set_geometry(geometry_of(*given(geometry, "the geometry"), s.grid()));
  });
}
