#include "diagnostics/service/service_state.hpp"

#include <algorithm>
#include <utility>

#include "diagnostics/schedule/resumption.hpp"
#include "diagnostics/schedule/shared_state.hpp"
#include "diagnostics/service/memory_check.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/capture.hpp"
#include "reductions/base/notice.hpp"

namespace onepass {
namespace {

/// Collective. Throws InputError, naming the first line that differs from rank 0's.
void check_same(const detail::Communicator& comm, const std::string& mine) {
  std::string first = mine;
  broadcast(comm.get(), first);
  together(comm.get(), [&] {
    if (first == mine) return;
    const auto at = std::ranges::mismatch(first, mine).in1 - first.begin();
    const auto line = [&](std::string_view text) {
      const std::size_t start = text.substr(0, at).rfind('\n') + 1;
      return detail::quote(text.substr(start, text.find('\n', start) - start));
    };
    throw InputError(
        fmt::format("the ranks were set up differently: rank 0 has {} where rank {} has {}",
                    line(first), comm.rank(), line(mine)));
  });
}

}  // namespace

void Service::State::refuse_capture(const char* call, void* stream,
                                    std::span<const View> written) const {
  const auto on_gpu = [](std::span<const View> views) {
    return std::ranges::count(views, Memory::device, &View::memory) > 0;
  };
  const auto field_on_gpu = [&](const detail::StoredField& field) { return on_gpu(field.views); };
  const bool uses_gpu =
      options.backend == Backend::cuda || fields.backend() == Backend::cuda || on_gpu(written) ||
      fields.sets().has_particles_in(Memory::device) ||
      (!(sampler && fields.agreed()) && std::ranges::any_of(fields.all(), field_on_gpu));
  if (!uses_gpu || !detail::is_being_captured(stream)) return;
  throw InputError(fmt::format(
      "{0} cannot be called while its stream is being captured into a CUDA graph, because a "
      "replay would not repeat its work on the host; end the capture first, and call {0} between "
      "launches of the graph",
      call));
}

void Service::State::start(Service& service, State* old) {
  if (closed) throw InputError("the service is closed");
  if (sampler) return;
  // The collective calls that follow would not match if the ranks had different numbers of
  // fields.
  check_same(comm, fmt::format("{} stored fields\nmake_ghosts {}\n", fields.all().size(),
                               mesh->geometry.make_ghosts));
  definitions.set_readable(fields.readable(true));
  check_same(comm, snapshots.manifest());
  snapshots.claim(service, definitions, options.sums);
  std::optional<detail::DiagnosticSet> set;
  std::string manifest;
  together(comm.get(), [&] {
    manifest = set.emplace(definitions, requests, options.sums, detail::sharing_of(comm.get()))
                   .manifest(definitions);
  });
  check_same(comm, fmt::format("{}back end {}, sums {}\nsaved state {:x}\n", manifest,
                               static_cast<int>(options.backend), static_cast<int>(options.sums),
                               detail::hash_of(detail::serialise(restored))));
  detail::SamplerState from = restored;
  together(comm.get(), [&] {
    from.grid = detail::record_grid(definitions);
    detail::check_same_grid(restored.grid, from.grid);
    if (old != nullptr) check_stores(*old);
    if (old != nullptr) check_ended_averages(set.value(), *old);
    fields.kept().check_levels(*mesh, restored.refinement);
  });
  detail::check_memory(comm, definitions.graph(), set.value(), fields, options.backend);
  detail::receive_shared(comm.get(), from, restored_maps.arrays);
  sampler = std::make_unique<detail::Sampler>(comm, definitions, std::move(set.value()), fields,
                                              options, std::move(from),
                                              old == nullptr ? nullptr : old->sampler.get());
  restored_maps = {};
  snapshots.open();
}

void Service::State::sample(Service& service, const Clock& now, void* stream) {
  const detail::Instant at = instant(now);
  const bool was_stopped = sampler->stopped();
  detail::whatever_happens(
      [&] { sampler->sample(at, inputs_at(now, at), stream); },
      [&] {
        const bool is_last = sampler->last_clock() && sampler->last_clock()->last;
        snapshots.follow_sample(service, is_last || sampler->stopped() != was_stopped, stream);
      });
  if (!now.replayed) look_for_edits();
}

void Service::State::store(const Expression& value, std::span<const View> views, const Clock& now,
                           void* stream) {
  if (!stores) {
    stores = std::make_unique<detail::Stores>(sampler->idle_communicator(), definitions, fields,
                                              options.sums, [this] { sampler->agree_on_blocks(); });
  }
  stores->store(value, views, now, sampler->field_histories().hold(inputs_at(now, instant(now))),
                stream);
}

void Service::State::close() {
  detail::whatever_happens([&] { sampler->close(); },
                           [&] {
                             if (!snapshots.is_driven_by_host) snapshots.close();
                           });
}

bool Service::State::finish() noexcept {
  const detail::DefaultFloatMode mode;
  if (std::exchange(closed, true) || !sampler) return true;
  try {
    if (std::uncaught_exceptions() > exceptions_at_birth || !detail::mpi_is_live()) {
      sampler->abandon();
      if (comm.size() == 1 && detail::mpi_is_live()) snapshots.close();
    } else {
      close();
    }
  } catch (const std::exception& error) {
    unreported = std::current_exception();
    if (comm.rank() == 0) detail::notice(error.what());
  }
  return sampler->idle();
}

}  // namespace onepass
