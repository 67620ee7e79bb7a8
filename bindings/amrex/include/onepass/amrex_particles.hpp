#pragma once
// An AMReX particle container as a set of a service. It may hold structs, arrays or both.

// clang-format off
#include "onepass/amrex.hpp"
// clang-format on

#include <AMReX_Particles.H>

#include <cstdint>
#include <string>
#include <vector>

namespace onepass {
namespace detail {

#ifdef AMREX_USE_GPU
constexpr Memory amrex_particle_memory = Memory::device;
#else
constexpr Memory amrex_particle_memory = Memory::host;
#endif

/// Appends the views of a tile that has particles: the position, the id, the reals and the
/// integers.
template <class Container>
void append_amrex_tile(const typename Container::ParticleTileType& tile,
                       std::vector<ColumnView>& views) {
  using Particle = typename Container::ParticleType;
  const auto& arrays = tile.GetStructOfArrays();
  const auto add_array = [&](const auto& array) {
    views.push_back(column_view(amrex_particle_memory, array.data(), tile.numParticles()));
  };
  if constexpr (Particle::is_soa_particle) {
    for (int i = 0; i < arrays.NumRealComps(); ++i) {
      if (i == AMREX_SPACEDIM) add_array(arrays.GetIdCPUData());
      add_array(arrays.GetRealData(i));
    }
    if (arrays.NumRealComps() == AMREX_SPACEDIM) add_array(arrays.GetIdCPUData());
  } else {
    // The structs may be on a GPU, so their members are found in one that is not.
    Particle like{};
    const auto add_member = [&]<class T>(const T& member) {
      const auto offset =
          reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&like);
      const auto* first = reinterpret_cast<const char*>(tile.GetArrayOfStructs().data()) + offset;
      views.push_back(
          {first, tile.numParticles(), sizeof(Particle), column_type<T>(), amrex_particle_memory});
    };
    for (int d = 0; d < AMREX_SPACEDIM; ++d) add_member(like.m_pos[d]);
    add_member(like.m_idcpu);
    if constexpr (Container::NStructReal > 0) std::ranges::for_each(like.m_rdata, add_member);
    for (int i = 0; i < arrays.NumRealComps(); ++i) add_array(arrays.GetRealData(i));
    if constexpr (Container::NStructInt > 0) std::ranges::for_each(like.m_idata, add_member);
  }
  for (int i = 0; i < arrays.NumIntComps(); ++i) add_array(arrays.GetIntData(i));
}

}  // namespace detail

/// The value of the column `id` for the particle that rank `cpu` made with this id. AMReX's own id
/// is unique only together with that rank, so the column is its whole 64-bit `idcpu`.
constexpr std::uint64_t amrex_particle_id(std::uint64_t id, std::uint64_t cpu) {
  return std::uint64_t{1} << 63U | id << 24U | cpu;
}

/// Gives the service the tiles of all levels as they are now, without neighbour particles. Call it
/// before each sample that follows a Redistribute(), or any other change of the tiles' sizes.
template <class Container>
void set_particles(Service& service, const std::string& name, const Container& container) {
  std::vector<ColumnView> views;
  for (const auto& level : container.GetParticles()) {
    for (const auto& [index, tile] : level) {
      if (tile.numParticles() > 0) detail::append_amrex_tile<Container>(tile, views);
    }
  }
  service.set_particles(name, views);
}

/// Defines a set with the columns x, y, z and id, and calls set_particles(). `reals` and `integers`
/// name the other components: first those of the struct, and then the arrays. Components that have
/// no name are called real_0, int_0 and so on, by their position in those lists. A particle that is
/// not valid counts for nothing.
template <class Container>
void add_particles(Service& service, const std::string& name, const Container& container,
                   const std::vector<std::string>& reals = {},
                   const std::vector<std::string>& integers = {}, int order = 2) {
  Particles particles{{}, detail::amrex_particle_memory, "id >= 2^63", order};
  const ColumnType real = column_type<amrex::ParticleReal>();
  for (int d = 0; d < AMREX_SPACEDIM; ++d)
    particles.columns.push_back({{"xyz"[detail::amrex_axis(service.geometry(), d)]}, real});
  particles.columns.push_back({"id", ColumnType::uint64});
  const auto add = [&](const std::vector<std::string>& names, int count, const char* stem,
                       ColumnType type) {
    if (std::ssize(names) > count) {
      throw InputError("particles '" + name + "': there are " + std::to_string(names.size()) +
                       " names for " + std::to_string(count) + " " + stem + " components");
    }
    for (int i = 0; i < count; ++i)
      particles.columns.push_back(
          {i < std::ssize(names) ? names[i] : stem + ("_" + std::to_string(i)), type});
  };
  constexpr bool of_arrays = Container::ParticleType::is_soa_particle;
  add(reals, container.NumRealComps() + (of_arrays ? -AMREX_SPACEDIM : Container::NStructReal),
      "real", real);
  add(integers, container.NumIntComps() + (of_arrays ? 0 : Container::NStructInt), "int",
      column_type<int>());
  service.add_particles(name, particles);
  set_particles(service, name, container);
}

}  // namespace onepass
