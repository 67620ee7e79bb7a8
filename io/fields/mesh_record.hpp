#pragma once
// The attributes in which our own snapshots and checkpoints record their grid.

#include <hdf5.h>

#include <map>
#include <string>
#include "io/fields/datasets/file_grid.hpp"
#include "io/hdf5/hdf5.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::io {

/// Holds `grid.volume` as it was typed. The attribute of that name has its spaces taken out.
inline constexpr const char* volume_attribute = "grid.volume_expression";

/// A short text for each key of a geometry, such as "grid.faces.x". Different geometries have
/// different texts.
std::map<std::string, std::string> geometry_record(const Geometry& geometry);

/// For the root of a snapshot: what its coordinates do not tell. A checkpoint has these attributes
/// from its Identity.
detail::hdf5::Properties mesh_record(const detail::Mesh& mesh);

/// Adds what the root of one of our own files records. A snapshot that another program has cropped
/// keeps its attributes, so periodicity is taken only if `grid.cells` are still the recorded ones.
void read_mesh_record(hid_t file, FileGrid& grid);

}  // namespace onepass::io
