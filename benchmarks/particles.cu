// 16.8 million particles in seven columns, beside one CUB call for each quantity; and points beside
// flow30. particles.py has JAX and CuPy.

#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <numeric>

#include "benchmarks/device.cuh"
#include "benchmarks/mixes.hpp"
#include "benchmarks/particles.hpp"
#include "onepass/input.hpp"

namespace onepass::bench {
namespace {

constexpr int particle_calls = 31;

const Cubes& particles() { return data_for<Cubes>("particles", 7, 256, 0, Random{}); }

template <int Which>
struct ParticleTerm {
  const double* columns;
  std::int64_t count;

  __device__ double operator()(int i) const {
    const auto at = [&](int column) { return columns[column * count + i]; };
    if constexpr (Which == 0)
      return at(6);
    else if constexpr (Which <= 6)
      return at(6) * at(Which - 1);
    else if constexpr (Which <= 12)
      return at(6) * at(Which - 7) * at(Which - 7);
    else if constexpr (Which == 13)
      return at(6) * (sqrt(1 + at(3) * at(3) + at(4) * at(4) + at(5) * at(5)) - 1);
    else
      return at((Which - particle_sums) % 3);
  }
};

template <int Which>
struct ParticleMerge {
  __device__ double operator()(double a, double b) const {
    return Which < particle_sums ? a + b : Which < particle_sums + 3 ? fmin(a, b) : fmax(a, b);
  }
};

template <int Which = 0>
void reduce_each_with_cub(const Cubes& columns, const Scratch& scratch) {
  std::size_t size = Scratch::bytes;
  const double start = Which < particle_sums ? 0 : Which < particle_sums + 3 ? HUGE_VAL : -HUGE_VAL;
  check_cuda(cub::DeviceReduce::TransformReduce(
      scratch.storage.get(), size, thrust::counting_iterator<int>(0), scratch.results.get() + Which,
      static_cast<int>(columns.cells()), ParticleMerge<Which>{},
      ParticleTerm<Which>{columns.array(0), columns.cells()}, start));
  if constexpr (Which + 1 < particle_quantities) reduce_each_with_cub<Which + 1>(columns, scratch);
}

std::vector<double> particle_results() {
  const Scratch scratch;
  reduce_each_with_cub(particles(), scratch);
  return download(scratch.results.get(), particle_quantities);
}

std::vector<ColumnView> particle_tiles(int tiles) {
  return tiles_of(Memory::device, particles().array(0), particles().cells(), tiles);
}

/// What differs in the views that each sample is given.
enum class Changes { nothing, counts, pointers };

Contender of_particles(const std::vector<std::string>& expressions, int tiles, Changes changes,
                       const std::function<void(const std::vector<double>&)>& check) {
  Service* own = nullptr;
  std::array views{particle_tiles(tiles), particle_tiles(tiles)};
  const auto define = [&](Service& service) {
    add_beam(service, views[0]);
    include(service, {"beam"});
    own = &service;
  };
  Contender made =
      service_contender({}, Sums::reproducible, define, expressions, check, particles().bytes());
  if (changes == Changes::nothing) return made;
  for (ColumnView& view : views[1]) --view.count;
  if (changes == Changes::pointers)
    std::ranges::rotate(views[1], views[1].begin() + particle_columns.size());
  made.run = [own, sample = made.run, views, turn = 0]() mutable {
    own->set_particles("beam", views[turn++ % 2]);
    sample();
  };
  return made;
}

Contender flow_with_points(const char* diagnostic) {
  using Mix = Flow30<false>;
  const Cubes& cubes = data_for<Cubes>("points", Mix::fields, mix_cells, mix_ghosts, TaylorGreen{});
  std::vector<std::string> expressions = Mix::text().diagnostics;
  if (diagnostic != nullptr) expressions.emplace_back(diagnostic);
  const auto define = [&](Service& service) {
    Mix::text().define(service, Memory::device, cubes.array(0));
    add_points(service, "cut",
               "{plane: {origin: [0, 0, 1], edges: [[6, 0, 0], [0, 6, 2]], count: [100, 100]}}");
  };
  return service_contender(
      mix_grid, Sums::reproducible, define, expressions, [](const auto&) {}, cubes.bytes());
}

}  // namespace

void enter_particle_contests() {
  const auto same_as_cub = [](const std::vector<double>& values) {
    expect_close(values, particle_results(), 1e-11);
  };
  const auto contest = [](const char* name, const std::function<Contender()>& make) {
    enter("particles", name, particle_calls, make);
  };
  contest("read_limit", [] { return read_limit(particles()); });
  contest("cub_each_of_20", [] {
    return Contender{[scratch = Scratch()] {
                       reduce_each_with_cub(particles(), scratch);
                       wait();
                     },
                     [] {}, particles().bytes()};
  });
  const auto twenty = [&](const char* name, int tiles, Changes changes) {
    contest(name,
            [=] { return of_particles(particle_expressions(), tiles, changes, same_as_cub); });
  };
  twenty("onepass_20", 1, Changes::nothing);
  twenty("onepass_20_in_4096_tiles", 4096, Changes::nothing);
  twenty("onepass_20_with_new_counts", 4096, Changes::counts);
  twenty("onepass_20_with_new_pointers", 4096, Changes::pointers);
  contest("onepass_beam", [] {
    return of_particles({"beam_centre", "beam_charge", "beam_energy", "beam_momentum", "beam_size",
                         "beam_mean_u", "beam_spread_u", "beam_gamma", "beam_spread_gamma",
                         "beam_emittance", "beam_alpha", "beam_beta"},
                        1, Changes::nothing, [](const std::vector<double>& values) {
                          const std::vector<double> sums = particle_results();
                          expect_close({values[0]}, {sums[1] / sums[0]}, 1e-11);
                        });
  });

  enter("particles_phase_space", "read_limit", particle_calls, [] {
    return Contender{[scratch = Scratch()] {
                       scratch.sum(particles().array(0), 3 * particles().cells(), 0);
                       wait();
                     },
                     [] {}, particles().bytes() * 3 / 7};
  });
  enter("particles_phase_space", "onepass", particle_calls, [] {
    Contender made = of_particles({"histogram(z, uz, bins=128, min=0, max=1, weight=w, of=beam)"},
                                  1, Changes::nothing, [](const std::vector<double>& bins) {
                                    expect_close({std::accumulate(bins.begin(), bins.end(), 0.0)},
                                                 {particle_results()[0]}, 1e-11);
                                  });
    made.bytes *= 3.0 / 7;
    return made;
  });

  for (const auto& [name, diagnostic] :
       {std::pair<const char*, const char*>{"flow30_alone", nullptr},
        {"with_a_sum", "integral(rho, of=cut)"},
        {"with_values", "values(rho, of=cut)"}}) {
    enter("particles_10000_points", name, particle_calls,
          [text = diagnostic] { return flow_with_points(text); });
  }
}

}  // namespace onepass::bench
