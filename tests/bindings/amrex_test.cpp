#include "onepass/amrex_particles.hpp"

#include <AMReX_MultiFabUtil.H>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <numbers>
#include <sstream>
#ifdef AMREX_USE_EB
#include <AMReX_EB2.H>
#include <AMReX_EB2_IF_Sphere.H>
#include <AMReX_EBMultiFabUtil.H>
#endif

namespace onepass::test {
namespace {

using amrex::IntVect;
using Hierarchy = amrex::Vector<amrex::MultiFab>;

/// Three levels of unequal ratios, on a domain whose indices do not start at 0.
class Amrex : public testing::TestWithParam<amrex::CoordSys::CoordType> {
 protected:
  Amrex() {
    geometry.emplace_back(regions[0], amrex::RealBox(1, -1, 3, 2), GetParam(), std::array{0, 1});
    for (const IntVect& ratio : ratios) geometry.push_back(refine(geometry.back(), ratio));
  }

  /// Holds the first coordinate plus ten times the second, in component 1 and in its ghost cells.
  Hierarchy make(const IntVect& type) const {
    Hierarchy fabs;
    for (int level = 0; level < 3; ++level) {
      const amrex::BoxArray boxes = amrex::BoxArray(regions[level]).maxSize(4);
      fabs.emplace_back(convert(boxes, type), amrex::DistributionMapping(boxes), 2, IntVect(1, 2));
      const amrex::Geometry& grid = geometry[level];
      const auto at = [&](int d, int i) {
        return type[d] == 0 ? grid.CellCenter(i, d) : grid.LoEdge(i, d);
      };
      for (amrex::MFIter it(fabs[level]); it.isValid(); ++it) {
        const auto values = fabs[level].array(it);
        amrex::LoopOnCpu(it.fabbox(), [&](int i, int j, int k) {
          values(i, j, k, 0) = level;
          values(i, j, k, 1) = at(0, i) + 10 * at(1, j);
        });
      }
    }
    return fabs;
  }

  const std::array<amrex::Box, 3> regions{amrex::Box(IntVect(4, -2), IntVect(11, 3)),
                                          amrex::Box(IntVect(10, -4), IntVect(17, 3)),
                                          amrex::Box(IntVect(48, -4), IntVect(55, -1))};
  const amrex::Vector<IntVect> ratios{IntVect(2, 4), IntVect(4, 2)};
  amrex::Vector<amrex::Geometry> geometry;
};

TEST_P(Amrex, PlacesEveryKindOfMultiFabAndFollowsALevelThatGoes) {
  Hierarchy cells = make(IntVect(0, 0));
  Hierarchy faces = make(IntVect(0, 1));
  Hierarchy nodes = make(IntVect(1, 1));
  const std::vector<AmrexField> fields{{"n", GetVecOfConstPtrs(nodes), 1},
                                       {"f", GetVecOfConstPtrs(faces), 1},
                                       {"c", GetVecOfConstPtrs(cells), 1},
                                       {"depth", GetVecOfConstPtrs(cells)}};
  Service service = amrex_service(geometry[0], ratios, 2);
  add_hierarchy(service, fields);
  const bool rz = geometry[0].IsRZ();
  EXPECT_THAT(*service.geometry().periodic, testing::ElementsAre(false, true, true));
  service.add_derived_field("exact", rz ? "x + 10*z" : "x + 10*y");
  service.add_derived_field("slope", rz ? "ddz(c) + ddz(f)" : "ddy(c) + ddy(f)");
  service.add_diagnostic("error", "max(abs(c - exact) + abs(f - exact) + abs(n - exact))");
  service.add_diagnostic("slope_error", "max(abs(slope - 20))");
  service.add_diagnostic("total", "integral(depth)");
  service.add_diagnostic("finest", "max(level)");
  // Level 1 spans 2.25 to 3.25 by a height of 1, and level 2 spans 2.5 to 2.75 by 0.25.
  const double middle = rz ? 5.5 * std::numbers::pi : 1;
  const double fine = (rz ? 5.25 * std::numbers::pi : 1) / 16;
  const std::filesystem::path folder = mkdtemp((testing::TempDir() + "onepass_XXXXXX").data());
  add_snapshots(service, folder / "levels.h5");
  const std::array totals{0.0, middle, middle + fine};
  for (int finest = 2; finest >= 0; --finest) {
    service.sample({.step = 2 - finest});
    EXPECT_NEAR(service.latest("total"), totals[finest], 1e-13);
    EXPECT_LT(service.latest("error"), 1e-13);
    EXPECT_LT(service.latest("slope_error"), 1e-11);
    EXPECT_EQ(service.latest("finest"), finest);
    if (finest == 0) break;
    for (Hierarchy* fabs : {&cells, &faces, &nodes}) (*fabs)[finest].clear();
    set_hierarchy(service, fields);
  }
  service.store("7", amrex_views(service, fields[3]));
  EXPECT_EQ(cells[0].min(0), 7);
  service.close();
  for (int step = 0; step < 3; ++step) {
    std::stringstream boxes;
    boxes << std::ifstream(folder / ("levels_00000" + std::to_string(step) + ".xdmf")).rdbuf();
    EXPECT_THAT(boxes.str(), testing::HasSubstr("level_" + std::to_string(2 - step)));
    EXPECT_THAT(boxes.str(), testing::Not(testing::HasSubstr("level_" + std::to_string(3 - step))));
  }
  std::filesystem::remove_all(folder);
}

TEST_P(Amrex, IntegralsAreAmrexsOwnThoughTheDomainDoesNotStartAtZero) {
  const Hierarchy cells = make(IntVect(0, 0));
  Service service = amrex_service(geometry[0], ratios);
  add_hierarchy(service, {{"c", {&cells[0]}, 1}});
  service.add_diagnostic("total", "integral(c)");
  service.sample({});
  amrex::MultiFab volumes(cells[0].boxArray(), cells[0].DistributionMap(), 1, 0);
  geometry[0].GetVolume(volumes);
  const double theirs = amrex::MultiFab::Dot(volumes, 0, cells[0], 1, 1, 0);
  EXPECT_NEAR(service.latest("total"), theirs, 1e-13 * std::abs(theirs));
}

#ifdef AMREX_USE_EB
TEST(AmrexCutCells, CountByTheirVolumeFractionAndCoveredOnesForNothing) {
  const amrex::Geometry grid(amrex::Box(IntVect(0), IntVect(31)), amrex::RealBox(-1, -1, 1, 1), 0,
                             std::array{0, 0});
  amrex::EB2::Build(amrex::EB2::makeShop(amrex::EB2::SphereIF(0.6, {0, 0}, false)), grid, 0, 0);
  const auto make = [&](int box_size) {
    const amrex::BoxArray boxes = amrex::BoxArray(grid.Domain()).maxSize(box_size);
    const amrex::DistributionMapping owners(boxes);
    amrex::MultiFab fabs(boxes, owners, 1, 0, {},
                         *makeEBFabFactory(grid, boxes, owners, {2, 2, 2}, amrex::EBSupport::full));
    fabs.setVal(2);
    EB_set_covered(fabs, 1e40);
    return fabs;
  };
  amrex::MultiFab rho = make(16);
  Service service = amrex_service(grid);
  add_hierarchy(service, {{"rho", {&rho}}});
  service.add_diagnostic("mass", "integral(rho)");
  service.add_diagnostic("peak", "max(rho)");
  for (const int step : {0, 1}) {
    service.sample({.step = step});
    EXPECT_NEAR(service.latest("mass"), amrex::volumeWeightedSum({&rho}, 0, {grid}, {}), 1e-12);
    EXPECT_NEAR(service.latest("mass"), 2 * (4 - 0.36 * std::numbers::pi), 0.01);
    EXPECT_EQ(service.latest("peak"), 2);
    rho = make(8);
    set_hierarchy(service, {{"rho", {&rho}}});
  }
}
#endif

TEST_P(Amrex, FaultsNameTheirCause) {
  const Hierarchy cells = make(IntVect(0, 0));
  const Hierarchy faces = make(IntVect(0, 1));
  Service service = amrex_service(geometry[0], ratios);
  const auto refused = [&](const std::vector<AmrexField>& fields, const char* cause) {
    EXPECT_THAT([&] { add_hierarchy(service, fields); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  };
  refused({}, "needs a field");
  refused({{"a", {}}}, "no levels");
  refused({{"a", {&cells[0], nullptr, &cells[2]}}}, "level 1 has no boxes");
  refused({{"a", {&cells[0]}, 2}}, "no component 2");
  refused({{"a", {&cells[0], &faces[1]}}}, "index type");
  refused({{"a", {&cells[0]}}, {"b", GetVecOfConstPtrs(faces)}}, "numbers of levels");
  service = amrex_service(geometry[0]);
  refused({{"a", GetVecOfConstPtrs(cells)}}, "no refinement ratio");
}

TEST(AmrexSphere, GoesAllTheWayRound) {
  constexpr double pi = std::numbers::pi;
  Service service = amrex_service({amrex::Box(IntVect(0), IntVect(3)), amrex::RealBox(0, 0, 3, pi),
                                   amrex::CoordSys::SPHERICAL, std::array{0, 0}});
  service.add_diagnostic("volume", "integral(1)");
  service.sample({});
  EXPECT_NEAR(service.latest("volume"), 36 * pi, 1e-12);
}

TEST_P(Amrex, TakesParticlesInStructsAndInArrays) {
  const Hierarchy cells = make(IntVect(0, 0));
  const amrex::BoxArray& boxes = cells[0].boxArray();
  amrex::ParticleContainer<1, 1, 1, 1> mixed(geometry[0], cells[0].DistributionMap(), boxes);
  amrex::ParticleContainerPureSoA<3, 1> arrays(geometry[0], cells[0].DistributionMap(), boxes);
  for (int i = 1; i <= 4; ++i) {
    amrex::Particle<1, 1> particle{};
    particle.id() = i == 4 ? -4 : i;
    particle.cpu() = 5;
    particle.pos(0) = 2 + 0.3 * i;
    particle.pos(1) = -1.25 + 0.25 * i;
    particle.rdata(0) = i;
    particle.idata(0) = 10 * i;
    auto& tile = mixed.DefineAndReturnParticleTile(0, i % 2, 0);
    tile.push_back(particle);
    tile.push_back_real(0, 100 * i);
    tile.push_back_int(0, 1000 * i);
    auto& other = arrays.DefineAndReturnParticleTile(0, i % 2, 0);
    other.GetStructOfArrays().GetIdCPUData().push_back(particle.m_idcpu);
    other.push_back_real({particle.pos(0), particle.pos(1), 1.0 * i});
    other.push_back_int(0, 10 * i);
  }
  Service service = amrex_service(geometry[0], ratios, 2);
  add_hierarchy(service, {{"c", GetVecOfConstPtrs(cells), 1}});
  add_particles(service, "mixed", mixed, {"a", "b"}, {"m"});
  add_particles(service, "arrays", arrays, {"a"}, {"m"});
  service.add_derived_field("exact", geometry[0].IsRZ() ? "x + 10*z" : "x + 10*y");
  service.add_diagnostic("sums", "sum([a, m, b, int_1], of=mixed)");
  service.add_diagnostic("heaviest", "argmax(a + m, of=arrays)");
  service.add_diagnostic("error", "max(abs(c - exact), of=mixed) + max(abs(c - exact), of=arrays)");
  service.sample({});
  const auto all = [&](const char* name) {
    const std::span<const double> values = service.latest_values(name);
    return std::vector(values.begin(), values.end());
  };
  EXPECT_THAT(all("sums"), testing::ElementsAre(6, 60, 600, 6000));
  EXPECT_EQ(service.latest("heaviest"), 33);
  EXPECT_EQ(std::bit_cast<std::uint64_t>(all("heaviest")[4]), amrex_particle_id(3, 5));
  EXPECT_LT(service.latest("error"), 1e-13);
  mixed.clearParticles();
  set_particles(service, "mixed", mixed);
  service.sample({.step = 1});
  EXPECT_EQ(service.latest("sums"), 0);
}

INSTANTIATE_TEST_SUITE_P(Coordinates, Amrex,
                         testing::Values(amrex::CoordSys::cartesian, amrex::CoordSys::RZ));

}  // namespace
}  // namespace onepass::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  MPI_Init(&argc, &argv);
  amrex::Initialize(argc, argv);
  const int status = RUN_ALL_TESTS();
  amrex::Finalize();
  MPI_Finalize();
  return status;
}
