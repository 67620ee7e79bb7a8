#pragma once
// The meshes of an openPMD file, which describes them with attributes of its own.

#include <hdf5.h>

#include <string>
#include <vector>

#include "io/fields/datasets/dimensions.hpp"

namespace onepass::detail::io {

/// The group that holds each iteration's meshes, as in "/data/100/meshes/". Empty for a file that
/// is not openPMD.
std::vector<std::string> openpmd_iterations(hid_t file);
/// The first of those groups, which serves where only their layout matters. Empty if there is none.
std::string first_iteration(hid_t file);

/// Names the dimensions and gives them their points, if the dataset is an openPMD mesh or a
/// component of one. Throws Error if that is not Cartesian, or its attributes do not fit it.
void describe_openpmd_mesh(hid_t dataset, std::vector<Dimension>& dimensions);

}  // namespace onepass::detail::io
