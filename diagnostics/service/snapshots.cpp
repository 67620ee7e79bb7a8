#include "diagnostics/service/snapshots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "diagnostics/service/sampler.hpp"
#include "diagnostics/service/summary.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/boxes.hpp"
#include "reductions/base/capture.hpp"
#include "reductions/base/float_mode.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/shared_maps.hpp"

namespace onepass::detail {
namespace {

[[noreturn]] void refuse_field(const Expression& value, const std::string& why) {
  throw InputError(fmt::format("{}snapshots: {}", prefix(value.origin), why));
}

void check_field_name(const Snapshot::Field& field) {
  if (!is_name(field.name)) {
    refuse_field(field.value, quote(field.name) +
                                  " is not a name; an expression needs one, as in {energy: u^2}");
  }
  for (const std::string axis : axis_names) {
    if (field.name == axis || field.name == axis + "_faces")
      refuse_field(field.value, quote(field.name) + " holds coordinates; choose another name");
  }
}

/// The components of a vector or matrix, under names such as U_0 and S_0_1.
std::vector<Snapshot::Field> components_of(const Snapshot::Field& field, const ValueKind& kind) {
  std::vector<Snapshot::Field> parts{field};
  for (const std::size_t length : kind.shape) {
    for (const Snapshot::Field& whole : std::exchange(parts, {})) {
      for (std::size_t i = 0; i < length; ++i) {
        Snapshot::Field& part = parts.emplace_back(whole);
        part.name = fmt::format("{}_{}", whole.name, i);
        part.value.text = fmt::format("({})[{}]", whole.value.text, i);
      }
    }
  }
  return parts;
}

}  // namespace

Snapshots::Snapshots(const Communicator& comm, const Requests& requests, Fields& fields,
                     const SamplerState& restored, const std::unique_ptr<Sampler>& sampler,
                     Store store)
    : comm_(comm),
      requests_(requests),
      fields_(fields),
      restored_(restored),
      sampler_(sampler),
      store_(std::move(store)) {}

void Snapshots::add(Service& service, std::unique_ptr<SnapshotSink> sink, SnapshotRequest request,
                    const Schedule& schedule, const std::optional<Schedule>& samples) {
  std::vector<Expression> values;
  for (Snapshot::Field& field : request.fields) {
    check_field_name(field);
    field.value.trigger = sink->name();
    values.push_back(field.value);
  }
  service.add_trigger(sink->name(), schedule, std::move(values), samples);
  sets_.push_back({std::move(sink), std::move(request), schedule});
}

void Snapshots::follow(const Snapshots& earlier) {
  run_id_ = earlier.run_id_;
  newest_ = earlier.newest_;
  is_driven_by_host = earlier.is_driven_by_host;
  for (const Set& old : earlier.sets_) {
    const std::string name = old.sink->name();
    auto own =
        std::ranges::find_if(sets_, [&](const Set& set) { return set.sink->name() == name; });
    if (own == sets_.end()) {
      if (old.schedule &&
          std::ranges::count(requests_.triggers, name, &Requests::Trigger::name) == 0)
        continue;
      own = sets_.insert(own, old);
      own->is_claimed = !old.schedule;
    }
    own->sink = old.sink;
    own->is_open = old.is_open;
    own->served = old.served;
  }
}

void Snapshots::let_go_of_shared() {
  std::erase_if(sets_, [](const Set& set) { return set.sink.use_count() > 1; });
}

std::vector<Snapshot::Field> Snapshots::scalars_of(Service& service,
                                                   const SnapshotRequest& request) const {
  std::vector<Snapshot::Field> listed = request.fields;
  for (std::size_t i = 0; i < fields_.all().size() && request.fields.empty(); ++i)
    listed.push_back({fields_.all()[i].name, fields_.all()[i].name});
  if (listed.empty()) refuse_field({}, "there is no stored field, so list the fields to write");
  std::vector<Snapshot::Field> scalars;
  for (const Snapshot::Field& field : listed) {
    check_field_name(field);
    const ValueKind kind = service.kind_of(field.value);
    if (!kind.has_cells)
      refuse_field(field.value, quote(field.value.text) + " has no value in a cell");
    for (Snapshot::Field& part : components_of(field, kind)) {
      if (std::ranges::find(scalars, part.name, &Snapshot::Field::name) != scalars.end())
        refuse_field(field.value, quote(part.name) + " is listed twice");
      scalars.push_back(std::move(part));
    }
  }
  return scalars;
}

std::string Snapshots::manifest() const {
  std::string text;
  for (const Set& set : sets_) {
    text += fmt::format("{} of type {}\n", set.sink->name(), static_cast<int>(set.request.type));
    for (const Snapshot::Field& field : set.request.fields)
      text += fmt::format("snapshot field {}: {}\n", field.name, field.value.text);
  }
  return text;
}

void Snapshots::plan(Service& service, const Definitions& definitions, const Options& options,
                     PlanSummary& summary) {
  std::vector<PlannedStore> stores;
  for (const Set& set : sets_) {
    if (!set.schedule) continue;
    summary.snapshots.push_back({set.sink->name(), {}, set.request.type});
    for (const Snapshot::Field& field : scalars_of(service, set.request)) {
      summary.snapshots.back().fields.push_back(field.name);
      stores.push_back(plan_store(definitions, field.value, options.sums, sharing_of(comm_.get())));
    }
  }
  add_snapshot_stores(summary, comm_, stores, fields_, options.backend);
}

void Snapshots::claim(Service& service, const Definitions& definitions, Sums sums) {
  for (Set& set : sets_) {
    if (set.is_claimed) continue;
    together(comm_.get(), [&] {
      set.scalars = scalars_of(service, set.request);
      for (const Snapshot::Field& field : set.scalars) {
        const auto [graph, passes] =
            plan_store(definitions, field.value, sums, sharing_of(comm_.get()));
        fields_.require(graph, passes);
      }
    });
    if (!set.is_open) set.sink->claim(fields_.mesh());
    set.is_claimed = true;
  }
}

SnapshotSink::Moment Snapshots::kept_through(const Set& set) const {
  if (const auto known = newest_.find(set.sink->name()); known != newest_.end())
    return {known->second.value_or(-1)};
  return resumed_at_.value_or(SnapshotSink::Moment{restored_.clock ? restored_.clock->step : -1});
}

void Snapshots::open(Set& set, const SnapshotSink::Moment& through) {
  const SnapshotSink::Found found = set.sink->open(run_id_, through);
  sampler_->set_snapshot_id(run_id_);
  set.is_open = true;
  set.served = newest_[set.sink->name()] = found.newest;
  removed_ += found.removed;
}

void Snapshots::open() {
  if (run_id_.empty()) run_id_ = restored_.snapshot_id;
  sampler_->set_snapshot_id(run_id_);
  each([&](Set& set) {
    if (!set.is_claimed || set.is_open) return;
    open(set, kept_through(set));
    together(comm_.get(), [&] { make_room(); });  // A lack of memory shows now, not days later.
  });
}

bool Snapshots::has_fired(const Set& set, const Instant& now) const {
  const std::string name = set.sink->name();
  const auto trigger =
      std::ranges::find_if(requests_.triggers, [&](const auto& one) { return one.name == name; });
  if (!sampler_->fired(trigger - requests_.triggers.begin())) return false;
  // To a trigger that the saved state lacks, the resumed step is the first. It is not to a set that
  // already has snapshots.
  if (!set.served || !restored_.clock || restored_.outputs.contains(name)) return true;
  ScheduleState saved;
  saved.record(Due::scheduled, *restored_.clock);
  return set.schedule->is_selective() || saved.due(*set.schedule, now) == Due::scheduled;
}

void Snapshots::write_due(Service& service, bool ends, void* stream) {
  const std::optional<Instant> now = sampler_->last_clock();
  if (!now) return;
  each([&](Set& set) {
    if (!set.schedule || !set.is_open || (now->step <= set.served && !now->replayed)) return;
    const bool fired = has_fired(set, *now);
    if (!fired && (!ends || set.schedule->is_selective())) return;
    write(set, set.scalars, set.request.type, *now, fired ? Reason::scheduled : Reason::closing,
          service, stream);
  });
}

void Snapshots::follow_sample(Service& service, bool ends, void* stream) {
  if (sets_.empty() || is_driven_by_host || sampler_->broken()) return;
  whatever_happens([&] { poll(); }, [&] { write_due(service, ends, stream); });
}

void Snapshots::write_now(Service& service, std::unique_ptr<SnapshotSink> sink,
                          SnapshotRequest request, const Clock& now, void* stream) {
  if (fields_.backend() == Backend::cuda && is_being_captured(stream))
    throw InputError("a snapshot cannot be written while its stream is being captured");
  service.start();
  std::vector<Snapshot::Field> scalars;
  const std::string name = sink->name();
  auto set = std::ranges::find_if(sets_, [&](const Set& one) { return one.sink->name() == name; });
  if (set != sets_.end() && set->schedule) {
    if (request.fields.empty()) request.fields = set->request.fields;
    for (Snapshot::Field& field : request.fields) field.value.trigger = name;
  }
  together(sampler_->idle_communicator(), [&] { scalars = scalars_of(service, request); });
  if (set == sets_.end()) {
    sink->claim(fields_.mesh());
    set = sets_.insert(set, {std::move(sink), {}, std::nullopt, {}, true});
  }
  if (!set->is_open) open(*set, kept_through(*set));
  set->sink->finish();
  if (now.step == newest_[name]) open(*set, {now.step - 1});
  write(*set, scalars, request.type, now, Reason::asked, service, stream);
  set->sink->finish();
}

std::vector<View> Snapshots::make_room() {
  const Backend backend = fields_.backend();
  std::size_t bytes = 0;
  for (const Box& box : fields_.host_boxes()) bytes += box.size() * sizeof(double);
  if (room_is_.first != backend || room_is_.second < bytes) {
    room_is_ = {};
    room_.reset();
    if (bytes > 0) room_ = device_for(backend).allocate(bytes, memory_of(backend), false);
    room_is_ = {backend, bytes};
  }
  return packed_views(fields_.host_boxes(), room_.get(), Type::float64, memory_of(backend));
}

void Snapshots::write(Set& set, std::span<const Snapshot::Field> fields, Type type,
                      const Clock& now, Reason reason, Service& service, void* stream) {
  const DefaultFloatMode mode;
  std::optional<std::int64_t>& newest = newest_[set.sink->name()];
  if (now.step < 0 || now.step <= newest) {
    throw InputError(fmt::format("the {} need steps that rise from 0, and step {} does not{}",
                                 set.sink->name(), now.step,
                                 newest ? fmt::format(" come after step {}", *newest) : ""));
  }
  set.served = now.step;
  const MPI_Comm comm = sampler_->idle_communicator();
  sampler_->agree_on_blocks();
  std::vector<View> views;
  together(comm, [&] { views = make_room(); });
  const auto evaluate = [&](const Snapshot::Field& field) {
    store_(field.value, views, now, stream);
    return fields_.in_pieces(views);
  };
  std::vector<Snapshot::Field> described(fields.begin(), fields.end());
  together(comm, [&] {
    for (Snapshot::Field& field : described) field.period = service.period_of(field.value);
  });
  const Blocks& pieces = fields_.setting().blocks;
  std::vector<int> levels(pieces.boxes.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    while (fields_.mesh().level(levels[i]).ratio != pieces.level(i).ratio) ++levels[i];
  }
  whatever_happens(
      [&] { set.sink->finish(); },
      [&] {
        set.sink->write({now, reason == Reason::closing, reason == Reason::scheduled && !now.last,
                         type, described, pieces, levels, fields_.backend(), stream, evaluate});
        newest = now.step;
      });
}

void Snapshots::each(const std::function<void(Set&)>& work) {
  std::exception_ptr first;
  for (Set& set : sets_) {
    try {
      work(set);
    } catch (const Error&) {
      if (sampler_->broken()) throw;
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

void Snapshots::poll() {
  each([](Set& set) { set.sink->poll(); });
}

void Snapshots::finish() {
  each([](Set& set) { set.sink->finish(); });
}

void Snapshots::close() {
  whatever_happens(
      [&] {
        each([](Set& set) {
          if (set.is_open)
            whatever_happens([&] { set.sink->finish(); }, [&] { set.sink->close(); });
        });
      },
      [&] { sets_.clear(); });
}

bool Snapshots::is_under_way(std::int64_t step) const {
  return std::ranges::any_of(
      sets_, [&](const Set& set) { return set.sink->is_under_way() && set.served <= step; });
}

}  // namespace onepass::detail
