#pragma once
// The AMReX side of the example: a made-up state on three levels, and AMReX's own diagnostics of
// it.

#include <AMReX_MultiFabUtil.H>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

struct Simulation {
  static constexpr int levels = 3;
  static constexpr int components = 9;
  using Hierarchy = amrex::Vector<amrex::MultiFab>;

  amrex::Vector<amrex::Geometry> geometry;
  amrex::Vector<amrex::IntVect> ratios{amrex::IntVect(2), amrex::IntVect(2)};
  Hierarchy state{levels};
  std::array<Hierarchy, 3> velocity{Hierarchy(levels), Hierarchy(levels), Hierarchy(levels)};
  Hierarchy centred{levels};
  Hierarchy divergence{levels};

  /// `cells` along each axis of level 0; a multiple of 8.
  explicit Simulation(int cells) {
    const amrex::Box domain(amrex::IntVect(-8), amrex::IntVect(cells - 9));
    geometry.emplace_back(domain, amrex::RealBox(0, 0, -1, 4, 3, 1), 0, std::array{1, 1, 0});
    for (const amrex::IntVect& ratio : ratios) geometry.push_back(refine(geometry.back(), ratio));
  }

  /// Refines a cube half as wide as each level, `eighths` of the way along it.
  void regrid(int eighths, int box_size) {
    amrex::Box region = geometry[0].Domain();
    for (int level = 0; level < levels; ++level) {
      amrex::BoxArray boxes(region);
      boxes.maxSize(box_size);
      const amrex::DistributionMapping owners(boxes);
      const amrex::IntVect corner = region.smallEnd() + region.length() * eighths / 8;
      amrex::Box covered(corner, corner + region.length() / 2 - 1);
      region = amrex::refine(covered, 2);
      if (level == levels - 1) covered = amrex::Box();

      state[level] = amrex::MultiFab(boxes, owners, components, 2);
      fill(state[level], covered, level);
      for (int d = 0; d < 3; ++d) {
        const amrex::IntVect normal = amrex::IntVect::TheDimensionVector(d);
        velocity[d][level] = amrex::MultiFab(convert(boxes, normal), owners, 1, 0);
        fill(velocity[d][level], covered, level + d);
      }
      centred[level] = amrex::MultiFab(boxes, owners, 3, 0);
      divergence[level] = amrex::MultiFab(boxes, owners, 1, 0);
    }
  }

  /// The integral, least and greatest value of each component in turn; then the integral of the
  /// x velocity, its greatest value, and the integral of the squared divergence.
  std::vector<double> diagnostics() {
    std::vector<double> values;
    for (int c = 0; c < components; ++c) {
      values.insert(values.end(), {integral(state, c), least(state, c), greatest(state, c)});
    }
    const auto& [u, v, w] = velocity;
    for (int l = 0; l < levels; ++l) {
      const amrex::Vector<const amrex::MultiFab*> faces{&u[l], &v[l], &w[l]};
      amrex::average_face_to_cellcenter(centred[l], 0, faces);
    }
    values.insert(values.end(), {integral(centred, 0), greatest(u, 0)});
    for (int l = 0; l < levels; ++l) {
      amrex::computeDivergence(divergence[l], {&u[l], &v[l], &w[l]}, geometry[l]);
      amrex::MultiFab::Multiply(divergence[l], divergence[l], 0, 0, 1, 0);
    }
    values.push_back(integral(divergence, 0));
    return values;
  }

 private:
  /// AMReX's min and max include covered cells, so those get a value in the middle of the range.
  /// An integral that wrongly included covered cells or ghost cells would still differ.
  static void fill(amrex::MultiFab& fabs, const amrex::Box& covered, int phase) {
    for (amrex::MFIter it(fabs); it.isValid(); ++it) {
      const auto values = fabs.array(it);
      const amrex::Box valid = it.validbox();
      amrex::ParallelFor(it.fabbox(), fabs.nComp(), [=](int i, int j, int k, int c) {
        const double wave = std::sin(0.11 * i + c) * std::cos(0.23 * j + 0.37 * k + phase);
        values(i, j, k, c) = !valid.contains(i, j, k)    ? 1e300
                             : covered.contains(i, j, k) ? 2
                                                         : 2 + wave;
      });
    }
  }

  [[nodiscard]] double integral(const Hierarchy& fabs, int component) const {
    return amrex::volumeWeightedSum(GetVecOfConstPtrs(fabs), component, geometry, ratios);
  }
  static double least(const Hierarchy& fabs, int c) {
    return std::min({fabs[0].min(c), fabs[1].min(c), fabs[2].min(c)});
  }
  static double greatest(const Hierarchy& fabs, int c) {
    return std::max({fabs[0].max(c), fabs[1].max(c), fabs[2].max(c)});
  }
};
