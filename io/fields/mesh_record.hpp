#pragma once
// The attributes in which our own snapshots and checkpoints record their grid.

#include <hdf5.h>

#include <map>
#include <string>

#include "io/fields/datasets/file_grid.hpp"
#include "io/hdf5/hdf5.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail::io {

/// This attribute holds the volume as it was typed. The attribute `grid.volume` has no spaces.
inline constexpr const char* volume_attribute = "grid.volume_expression";
inline constexpr const char* mask_attribute = "grid.mask";
/// Only the snapshot of a refined grid has this one, with the ratios between its levels.
inline constexpr const char* refinement_attribute = "grid.refinement";

/// Whether the Grid alone describes the mesh: it is Cartesian and periodic, and lists no points.
bool is_plain(const Mesh& mesh);

/// A short text for each key of a geometry, such as "grid.faces.x". Different geometries have
/// different texts.
std::map<std::string, std::string> geometry_record(const Geometry& geometry);

/// The root attributes of a snapshot, which say what its coordinates cannot. A checkpoint has the
/// same ones, and more.
hdf5::Properties mesh_record(const Mesh& mesh);

/// Adds to `grid` what the root attributes of one of our own files record. A snapshot that another
/// program has cropped keeps its attributes, so periodicity counts only if the cells still match.
void read_mesh_record(hid_t file, FileGrid& grid);

}  // namespace onepass::detail::io
