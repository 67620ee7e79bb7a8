#pragma once
// An AMReX hierarchy as the fields of a service. Only a file that includes this header needs AMReX.
//
// It brings in the service, inputs and series. If AMReX was built without MPI, include neither
// those headers nor mpi.h before it, and call MPI_Init yourself.

// This comes first, so that an older C++ standard gets our message and not AMReX's errors.
// clang-format off
#include "onepass/detail/needs_cxx20.hpp"
// clang-format on

#include <AMReX_Geometry.H>
#include <AMReX_MultiFab.H>
#ifdef AMREX_USE_EB
#include <AMReX_EBFabFactory.H>
#endif

#include <algorithm>
#include <string>
#include <vector>

#include "onepass/detail/amrex_mpi.hpp"

namespace onepass {

/// One component of the MultiFabs of all levels: at centres, or on faces, edges or nodes.
struct AmrexField {
  std::string name;
  /// From level 0 up, as amrex::GetVecOfConstPtrs() gives them. The last ones may be null or
  /// cleared, for levels that are not in use.
  amrex::Vector<const amrex::MultiFab*> levels;
  int component = 0;
};

namespace detail {

/// The axis for one of AMReX's directions: its (R, z) are x and z here.
inline int amrex_axis(const Geometry& geometry, int direction) {
  return geometry.coordinates == Coordinates::cylindrical && direction == 1 ? 2 : direction;
}

inline Index3 amrex_triple(const Geometry& geometry, const amrex::IntVect& values, int otherwise) {
  Index3 triple{otherwise, otherwise, otherwise};
  for (int d = 0; d < AMREX_SPACEDIM; ++d) triple[amrex_axis(geometry, d)] = values[d];
  return triple;
}

/// Converts a box of some level. AMReX's indices on that level start at the domain's low end times
/// the refinement ratios, while the service's start at the low end itself.
inline Box amrex_box(const Service& service, const amrex::Box& box, int level) {
  const Geometry& geometry = service.geometry();
  const int ratios = static_cast<int>(geometry.refinement.size());
  Box result{amrex_triple(geometry, box.smallEnd(), 0), amrex_triple(geometry, box.length(), 1)};
  for (int axis = 0; axis < 3; ++axis) {
    std::int64_t start = service.grid().origin[axis];
    for (int l = 0; l < level; ++l) start *= geometry.refinement[std::min(l, ratios - 1)][axis];
    result.first[axis] += service.grid().origin[axis] - start;
  }
  return result;
}

/// Checks a field, and counts its levels in use.
inline int amrex_levels(const Service& service, const AmrexField& field) {
  const auto refuse = [&](const std::string& why) {
    throw InputError("field '" + field.name + "': " + why);
  };
  const auto unused = [&](int l) { return field.levels[l] == nullptr || field.levels[l]->empty(); };
  int count = static_cast<int>(field.levels.size());
  while (count > 1 && unused(count - 1)) --count;
  if (count == 0) refuse("it has no levels");
  if (count > 1 && service.geometry().refinement.empty()) {
    refuse("it has several levels, but the service has no refinement ratio");
  }
  for (int l = 0; l < count; ++l) {
    const std::string level = "level " + std::to_string(l);
    if (unused(l)) refuse(level + " has no boxes");
    if (field.component < 0 || field.component >= field.levels[l]->nComp()) {
      refuse(level + " has no component " + std::to_string(field.component));
    }
    if (field.levels[l]->ixType() != field.levels[0]->ixType()) {
      refuse(level + " has another index type than level 0");
    }
  }
  return count;
}

inline void set_amrex_blocks(Service& service, const std::vector<AmrexField>& fields) {
  if (fields.empty()) throw InputError("a hierarchy needs a field");
  const int count = amrex_levels(service, fields[0]);
  for (const AmrexField& field : fields) {
    if (amrex_levels(service, field) == count) continue;
    throw InputError("fields '" + fields[0].name + "' and '" + field.name +
                     "' have different numbers of levels");
  }
  std::vector<Box> boxes;
  std::vector<int> levels;
  for (int level = 0; level < count; ++level) {
    const amrex::MultiFab& fabs = *fields[0].levels[level];
    for (const int index : fabs.IndexArray()) {
      boxes.push_back(amrex_box(service, amrex::enclosedCells(fabs.box(index)), level));
      levels.push_back(level);
    }
  }
  service.set_blocks(boxes, levels);
}

/// The volume fractions of the first field that has an embedded boundary. There are no levels if
/// no field has one.
inline AmrexField amrex_volume_fractions([[maybe_unused]] const Service& service,
                                         [[maybe_unused]] const std::vector<AmrexField>& fields) {
  AmrexField fractions{"eb_volume_fraction", {}};
#ifdef AMREX_USE_EB
  const auto cut = std::ranges::find_if(
      fields, [](const AmrexField& field) { return field.levels[0]->hasEBFabFactory(); });
  for (int l = 0; cut != fields.end() && l < amrex_levels(service, *cut); ++l) {
    const auto* factory =
        dynamic_cast<const amrex::EBFArrayBoxFactory*>(&cut->levels[l]->Factory());
    if (factory == nullptr) {
      throw InputError("field '" + cut->name + "': level 0 has an embedded boundary, but level " +
                       std::to_string(l) + " was not made by an EBFArrayBoxFactory");
    }
    fractions.levels.push_back(&factory->getVolFrac());
  }
#endif
  return fractions;
}

}  // namespace detail

/// Collective. A service on AMReX's ranks, with the extent, walls and coordinates of level 0.
/// `ratios` are those between levels, as AmrMesh::refRatio() gives them, and `order` is the grid's.
/// An RZ grid's directions are x and z, and a missing angle is one cell that goes all the way
/// round. Each cell lies where Geometry::CellCenter() puts it.
inline Service amrex_service(const amrex::Geometry& coarsest,
                             const amrex::Vector<amrex::IntVect>& ratios = {}, int order = 4,
                             const Options& options = {}) {
  Grid grid{.order = order};
  Geometry geometry{.periodic = {{true, true, true}}};
  if (coarsest.IsRZ()) {
    geometry.coordinates = Coordinates::cylindrical;
  } else if (coarsest.IsSPHERICAL()) {
    geometry.coordinates = Coordinates::spherical;
    (*geometry.periodic)[1] = false;
  }
  if (AMREX_SPACEDIM == 3 && geometry.coordinates != Coordinates::cartesian) {
    throw InputError("in three dimensions, AMReX's coordinates must be Cartesian");
  }
  grid.cells = detail::amrex_triple(geometry, coarsest.Domain().length(), 1);
  grid.origin = detail::amrex_triple(geometry, coarsest.Domain().smallEnd(), 0);
  for (int d = 0; d < AMREX_SPACEDIM; ++d) {
    const int axis = detail::amrex_axis(geometry, d);
    // In AMReX's positions and volumes, ProbLo is where cell 0 starts, wherever the domain does.
    const double offset = coarsest.Domain().smallEnd(d) * coarsest.CellSize(d);
    grid.lower.set(axis, coarsest.ProbLo(d) + offset);
    grid.upper.set(axis, coarsest.ProbHi(d) + offset);
    (*geometry.periodic)[axis] = coarsest.isPeriodic(d);
  }
  for (const amrex::IntVect& ratio : ratios) {
    geometry.refinement.push_back(detail::amrex_triple(geometry, ratio, 1));
  }
  Service service(detail::amrex_communicator(), grid, options);
  service.set_geometry(geometry);
  return service;
}

/// This rank's views of a field, for Service::store(), or for set_field() once the host has swapped
/// MultiFabs that have the same boxes.
inline std::vector<View> amrex_views(const Service& service, const AmrexField& field) {
  std::vector<View> views;
  const int count = detail::amrex_levels(service, field);
  for (int level = 0; level < count; ++level) {
    const amrex::MultiFab& fabs = *field.levels[level];
    const bool on_device = fabs.arena()->isDevice() || fabs.arena()->isManaged();
    for (const int index : fabs.IndexArray()) {
      views.push_back(dense_view(on_device ? Memory::device : Memory::host,
                                 fabs[index].dataPtr(field.component),
                                 detail::amrex_box(service, fabs.box(index), level),
                                 detail::amrex_triple(service.geometry(), fabs.nGrowVect(), 0)));
    }
  }
  return views;
}

/// Defines the fields, and gives the service their blocks. On each level they must share their
/// cells and their DistributionMapping.
///
/// If a field has an embedded boundary, this also defines the field `eb_volume_fraction`. Cut cells
/// then count by that share of their volume, and covered cells for nothing, unless the host has
/// given the geometry a volume of its own.
inline void add_hierarchy(Service& service, const std::vector<AmrexField>& fields) {
  detail::set_amrex_blocks(service, fields);
  for (const AmrexField& field : fields) {
    Location location{};
    for (int d = 0; d < AMREX_SPACEDIM; ++d) {
      if (!field.levels[0]->is_nodal(d)) continue;
      location[detail::amrex_axis(service.geometry(), d)] = Place::lower_face;
    }
    service.add_field(field.name, amrex_views(service, field), location);
  }
  const AmrexField fractions = detail::amrex_volume_fractions(service, fields);
  if (fractions.levels.empty()) return;
  service.add_field(fractions.name, amrex_views(service, fractions));
  if (Geometry geometry = service.geometry(); geometry.volume.empty()) {
    geometry.volume = "dV*" + fractions.name;
    service.set_geometry(geometry);
    service.set_fill_value(fractions.name, 0);
  }
}

/// Every rank calls it after a regrid, with all the fields again. It compiles nothing.
inline void set_hierarchy(Service& service, const std::vector<AmrexField>& fields) {
  detail::set_amrex_blocks(service, fields);
  for (const AmrexField& field : fields) service.set_field(field.name, amrex_views(service, field));
  const AmrexField fractions = detail::amrex_volume_fractions(service, fields);
  if (!fractions.levels.empty()) service.set_field(fractions.name, amrex_views(service, fractions));
}

}  // namespace onepass
