#include "simulation.hpp"

#include <AMReX.H>
#include <AMReX_MultiFab.H>
#include <AMReX_ParmParse.H>

#include <cmath>

namespace {

onepass::Index3 triple(const amrex::IntVect& v) { return {v[0], v[1], v[2]}; }

}  // namespace

struct Simulation::State {
  amrex::Box domain;
  amrex::MultiFab fabs;
};

Simulation::Simulation(int argc, char** argv) {
  amrex::Initialize(argc, argv);
  int cells = 128;
  int box_size = 32;
  amrex::ParmParse().query("cells", cells);
  amrex::ParmParse().query("box", box_size);
  const amrex::Box domain(amrex::IntVect(-8), amrex::IntVect(cells - 9));
  amrex::BoxArray boxes(domain);
  boxes.maxSize(box_size);
  constexpr int ghosts = 2;
  state_ = std::make_unique<State>(
      State{domain, amrex::MultiFab(boxes, amrex::DistributionMapping(boxes), components, ghosts)});

  state_->fabs.setVal(1e300);  // A ghost cell that counted would show.
  for (amrex::MFIter it(state_->fabs); it.isValid(); ++it) {
    const auto values = state_->fabs.array(it);
    amrex::ParallelFor(it.validbox(), components, [=](int i, int j, int k, int c) {
      values(i, j, k, c) = 2 + std::sin(0.11 * i + c) * std::cos(0.23 * j) * std::sin(0.37 * k + 1);
    });
  }
}

Simulation::~Simulation() {
  state_.reset();
  amrex::Finalize();
}

bool Simulation::is_parallel() { return amrex::ParallelDescriptor::NProcs() > 1; }

onepass::Grid Simulation::grid() const {
  return {.cells = triple(state_->domain.length()), .origin = triple(state_->domain.smallEnd())};
}

std::vector<onepass::View> Simulation::views(int component) const {
  const amrex::MultiFab& fabs = state_->fabs;
  const auto memory = fabs.arena()->isDevice() ? onepass::Memory::device : onepass::Memory::host;
  std::vector<onepass::View> views;
  for (amrex::MFIter it(fabs); it.isValid(); ++it) {
    const amrex::Box valid = it.validbox();
    const onepass::Box box{triple(valid.smallEnd()), triple(valid.length())};
    views.push_back(dense_view(memory, fabs[it].dataPtr(component), box, triple(fabs.nGrowVect())));
  }
  return views;
}

std::vector<double> Simulation::reductions() const {
  const amrex::MultiFab& fabs = state_->fabs;
  std::vector<double> values;
  for (int c = 0; c < components; ++c) {
    values.insert(values.end(), {fabs.sum(c), fabs.min(c), fabs.max(c)});
  }
  return values;
}

onepass::Index3 Simulation::peak(int component) const {
  return triple(state_->fabs.maxIndex(component) - state_->domain.smallEnd());
}
