// Turns a C host's onepass_geometry into a Geometry.

#include <algorithm>

#include "bindings/c/handle.hpp"
#include "diagnostics/language/suggestion.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::c {
namespace {

Coordinates coordinates_of(const char* name) {
  if (name == nullptr) return Coordinates::cartesian;
  const std::vector<std::string> known{"cartesian", "cylindrical", "spherical"};
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) {
    throw InputError("unknown coordinates " + quote(name) + suggestion(name, known));
  }
  return static_cast<Coordinates>(found - known.begin());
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
              .equal_finer_faces = asks_for_equal_faces(from.finer_faces)};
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

int onepass_set_geometry(onepass_service* service, const onepass_geometry* geometry) {
  using namespace onepass::detail::c;
  return with(service, [&](onepass::Service& s) {
    s.set_geometry(geometry_of(*given(geometry, "the geometry"), s.grid()));
  });
}
