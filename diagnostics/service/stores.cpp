#include "diagnostics/service/stores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/notation.hpp"
#include "reductions/base/text.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/runtime/exchange.hpp"
#include "reductions/runtime/grid_plan.hpp"
#include "reductions/runtime/shared_maps.hpp"

namespace onepass::detail {
namespace {

using AddressRange = std::pair<std::uintptr_t, std::uintptr_t>;

AddressRange addresses_of(const View& view, const Extent& extent) {
  const auto start = reinterpret_cast<std::uintptr_t>(view.data);
  AddressRange range{start, start + size_of(view.type)};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t stride = view.strides[axis] * size_of(view.type);
    const std::int64_t first = extent.low[axis] * stride;
    const std::int64_t last = (view.box.cells[axis] - 1 + extent.high[axis]) * stride;
    range.first += std::min(first, last);
    range.second += std::max(first, last);
  }
  return range;
}

bool has_cells(const View& view) { return view.box.size() > 0; }

/// Makes the host wait for the GPU's work so far.
class WaitStep final : public Step {
 public:
  void start(const Run& run) override { gpu_device().wait(run.stream); }
};

}  // namespace

PlannedStore plan_store(Definitions definitions, const Expression& value, Sums sums,
                        const Sharing& sharing) {
  // A fresh graph numbers its nodes alike on every rank, whatever each has translated before.
  definitions.restart();
  const Translation translation = definitions.translate(value, "store");
  Graph& graph = definitions.graph();
  if (graph[translation.node].over_time || graph.is_off_cells(graph[translation.node].keys)) {
    throw InputError(
        fmt::format("{}store: {} has no value in a cell", prefix(value.origin), quote(value.text)));
  }
  if (!graph.sets.empty()) {
    throw InputError(fmt::format("{}store: {} reduces over a set, which only a diagnostic can",
                                 prefix(value.origin), quote(value.text)));
  }
  const NodeId node =
      graph.in_cells(nan_if_missing(graph, staggering::centre(graph, translation.value()).node));
  PassPlan plan = plan_passes(
      graph, {.stores = {{graph.scratch_field - 1, node}}, .sums = sums, .sharing = sharing});
  return {std::move(graph), std::move(plan)};
}

Stores::Job::Job(Expression of, PlannedStore planned, Backend backend, const Target& target)
    : value(std::move(of)),
      types(target.types),
      graph(std::move(planned.graph)),
      compiled(graph, std::move(planned.passes), backend, target) {}

Stores::Stores(MPI_Comm comm, const Definitions& definitions, Fields& fields, Sums sums,
               std::function<void()> agree_on_blocks)
    : comm_(comm),
      definitions_(definitions),
      fields_(fields),
      sums_(sums),
      agree_on_blocks_(std::move(agree_on_blocks)),
      runner_(comm_, fields.workspace(), 0) {}

void Stores::store(const Expression& value, std::span<const View> views, const Clock& now,
                   std::span<const double> inputs, void* stream) {
  runner_.recover();
  Stamp stamp{now.step, now.time, hash_of(value.text, hash_of(value.trigger))};
  require(value, stamp);
  agree_on_blocks_();
  Plan* plan = nullptr;
  runner_.attempt([&] {
    check(views);
    const std::vector<View> pieces = fields_.in_pieces(views);
    const auto like = std::ranges::find_if(pieces, has_cells);
    Job* job = &job_for(value, like == pieces.end() ? Type::float64 : like->type);
    fields_.check(job->compiled.passes);
    point_at(pieces);
    Detour detour;
    if (like != pieces.end() && (backend_for(like->memory) != fields_.backend() ||
                                 overlaps_fields(job->compiled.passes, pieces))) {
      detour = like->memory;
      job = &job_for(value, Type::float64);
    }
    plan = &plan_for(*job, detour);
    stamp.inputs = job->compiled.hash_of_inputs(inputs);
  });
  runner_.meet(stamp);
  runner_.attempt([&] { fields_.kept().enter(stream); });
  runner_.submit(*plan, {inputs, stream, stamp});  // NOLINT: meet() has thrown if there is no plan.
  runner_.attempt([&] { fields_.kept().leave(stream); });
  runner_.meet(stamp);
}

/// All ranks must know of a spectrum or of a longer reach before they agree on their blocks.
void Stores::require(const Expression& value, const Stamp& stamp) {
  if (required_.contains(stamp.request)) return;
  std::optional<PlannedStore> planned;
  runner_.attempt(
      [&] { planned = plan_store(definitions_, value, sums_, sharing_of(comm_.get())); });
  runner_.meet(stamp);
  const auto& [graph, passes] = planned.value();
  fields_.require_blocks(graph, passes);
  if (!passes.extents.empty() && graph.is_kept(passes.extents.rbegin()->first)) fields_.use_kept();
  required_.insert(stamp.request);
}

Stores::Job& Stores::job_for(const Expression& value, Type type) {
  Target target = fields_.target();
  target.types.push_back(type);
  const auto known = std::ranges::find_if(jobs_, [&](const Job& job) {
    return job.value.text == value.text && job.value.trigger == value.trigger &&
           job.compiled.backend() == fields_.backend() && job.types == target.types;
  });
  if (known != jobs_.end()) {
    jobs_.splice(jobs_.begin(), jobs_, known);
  } else {
    jobs_.emplace_front(value, plan_store(definitions_, value, sums_, sharing_of(comm_.get())),
                        fields_.backend(), target);
    if (jobs_.size() > tuning::kept_jobs) jobs_.pop_back();
  }
  return jobs_.front();
}

Plan& Stores::plan_for(Job& job, const Detour& detour) {
  if (const auto known = job.plans.find(detour); known != job.plans.end()) return known->second;
  const Setting of_fields = fields_.setting();
  const Setting setting{comm_.get(),       comm_.rank(),    comm_.size(), of_fields.mesh,
                        of_fields.backend, of_fields.known, blocks_,      of_fields.transforms};
  const int field = job.graph.scratch_field - 1;
  Plan plan;
  Domain& cells = fields_.add_cells(plan, setting, job.compiled);
  Domain& written = detour ? plan.add(cells) : cells;
  const bool crosses = detour && backend_for(*detour) != setting.backend;
  std::vector<Transfer> transfers;
  if (detour) {
    Buffer& values =
        plan.add({"the values", Lifetime::temporary, crosses ? Backend::cuda : setting.backend,
                  crosses ? Memory::host : *detour});
    std::vector<Placement> placements;
    for (std::size_t block = 0; block < blocks_.boxes.size(); ++block) {
      const Box& box = blocks_.boxes[block];
      placements.push_back(append_box(values, box, Type::float64, {0, 1, 2}));
      const Transfer::End end{comm_.rank(), field, block, box.first};
      if (box.size() > 0) transfers.push_back({end, end, box.cells});
    }
    written.place(field, values, std::move(placements));
  }
  add_grid_passes(plan, job.compiled, setting, written, runner_);
  if (crosses && *detour == Memory::host) plan.add<WaitStep>();
  if (detour) {
    plan.add(make_exchange(plan, "the values", comm_.get(), backend_for(*detour), written, cells,
                           std::move(transfers), {{field, field}}));
  }
  if (crosses && *detour == Memory::device) plan.add<WaitStep>();
  fields_.workspace().admit(plan);
  return job.plans[detour] = std::move(plan);
}

void Stores::point_at(const std::vector<View>& destination) {
  const Blocks& of_fields = fields_.setting().blocks;
  if (blocks_.layout_version != of_fields.layout_version) {
    blocks_ = of_fields;
    for (Job& job : jobs_) job.plans.clear();
  }
  blocks_.fields.resize(of_fields.fields.size() + 1);
  *std::ranges::copy(of_fields.fields, blocks_.fields.begin()).out = destination;
  blocks_.view_version = new_version();
}

void Stores::check(std::span<const View> views) const {
  const Grid& grid = fields_.mesh().grid;
  const std::vector<Box>& boxes = fields_.host_boxes();
  if (views.size() != boxes.size()) {
    throw InputError(
        fmt::format("store: {} views for this rank's {} blocks", views.size(), boxes.size()));
  }
  const auto like = std::ranges::find_if(views, has_cells);
  for (std::size_t block = 0; block < boxes.size(); ++block) {
    const View& view = views[block];
    const auto refuse = [&](const std::string& why) {
      throw InputError(fmt::format("store, block {}: {}", describe(view.box, grid), why));
    };
    if (view.box != boxes[block]) refuse("expected block " + describe(boxes[block], grid));
    if (!has_cells(view)) continue;
    if (view.data == nullptr) refuse("its pointer is null");
    if (view.type != like->type || view.memory != like->memory) {
      refuse("its type or memory differs from that of the other views");
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (view.strides[axis] == 0 && view.box.cells[axis] > 1)
        refuse("its cells share their memory");
    }
  }
  if (like != views.end() && like->memory == Memory::device) {
    gpu_device("a store to device memory").check_reachable(like->data, "the store's destination");
  }
}

bool Stores::overlaps_fields(const PassPlan& passes, std::span<const View> views) const {
  std::vector<AddressRange> written;
  for (const View& view : views) {
    if (has_cells(view)) written.push_back(addresses_of(view, {}));
  }
  std::ranges::sort(written);
  for (std::size_t i = 1; i < written.size(); ++i) {
    written[i].second = std::max(written[i].second, written[i - 1].second);
  }
  for (const int field : passes.passes.back().groups[0].fields) {
    const Extent& read = passes.extents.at(field);
    for (const View& view : blocks_.fields[field]) {
      const auto [start, end] = addresses_of(view, read);
      const auto later = std::ranges::lower_bound(written, AddressRange{end, 0});
      if (has_cells(view) && later != written.begin() && (later - 1)->second > start) return true;
    }
  }
  return false;
}

}  // namespace onepass::detail
