#include "diagnostics/service/stores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/notation.hpp"
#include "reductions/base/text.hpp"
#include "reductions/graph/missing.hpp"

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

Backend backend_for(Memory memory) {
  return memory == Memory::device ? Backend::cuda : Backend::cpu;
}

}  // namespace

Stores::Writer::Writer(Planned planned, Backend on, Target of)
    : graph(std::move(planned.graph)),
      backend(on),
      target(std::move(of)),
      job(graph, std::move(planned.plan), backend, target) {}

Stores::Stores(MPI_Comm comm, const Definitions& definitions, Fields& fields, Sums sums,
               std::function<void()> agree_on_blocks)
    : comm_(comm),
      definitions_(definitions),
      fields_(fields),
      sums_(sums),
      agree_on_blocks_(std::move(agree_on_blocks)),
      pipeline_(comm_, 0, [](int) {}) {}

void Stores::store(const Expression& value, std::span<const View> views, const Clock& now,
                   std::span<const double> inputs, void* stream) {
  pipeline_.recover();
  Stamp stamp{now.step, now.time, hash_of(value.text)};
  require(value, stamp);
  agree_on_blocks_();
  Writer* writer = nullptr;
  bool diverted = false;
  try {
    check(views);
    const std::vector<View> pieces = fields_.in_pieces(views);
    const auto like = std::ranges::find_if(pieces, has_cells);
    writer = &writer_for(value, like == pieces.end() ? Type::float64 : like->type);
    fields_.check(writer->job.plan);
    diverted = like != pieces.end() && (backend_for(like->memory) != writer->backend ||
                                        overlaps_fields(writer->job.plan, pieces));
    if (diverted) writer = &writer_for(value, Type::float64);
    diverted ? divert(*writer, pieces, *like)
             : point(*writer, fields_.blocks_for(writer->job.plan), pieces);
    stamp.inputs = writer->job.hash_of_inputs(inputs);
  } catch (...) {
    pipeline_.fail(std::current_exception());
  }
  pipeline_.meet(stamp);

  Executor* copy = diverted ? copier_->job.executor.get() : nullptr;
  const bool crosses = diverted && copier_->backend != writer->backend;
  // Before the scratch is written again, this puts the stream behind its last copy.
  if (diverted) pipeline_.attempt([&] { copy->begin(copier_->job.next_slot(), stream); });
  fields_.with_ghosts(writer->job.plan, pipeline_, stream, [&] {
    pipeline_.run(writer->job, {writer->blocks, inputs, stream, stamp, false, fields_.spectra()});
  });
  pipeline_.attempt([&] {
    if (!diverted) return;
    if (crosses) wait_for_stream(stream);
    copy->launch(0, copier_->blocks, {});
    copy->end();
    if (crosses) wait_for_stream(stream);
  });
  pipeline_.meet(stamp);
}

Stores::Planned Stores::plan_for(const Expression& value) const {
  // A graph of its own has the same numbers on every rank, whatever each has translated before.
  Definitions definitions = definitions_;
  definitions.restart();
  const Translation translation = definitions.translate(value, "store");
  Graph& graph = definitions.graph();
  if (graph[translation.node].stateful || graph.has_shells(graph[translation.node].keys)) {
    throw InputError(
        fmt::format("{}store: {} has no value in a cell", prefix(value.origin), quote(value.text)));
  }
  const NodeId node =
      graph.in_cells(nan_if_missing(graph, staggering::centre(graph, translation.value()).node));
  PassPlan plan = plan_passes(
      graph, {.stores = {{static_cast<int>(fields_.all().size()), node}}, .sums = sums_});
  return {std::move(graph), std::move(plan)};
}

/// Spectra, and ghost cells that the service makes, must be known to all ranks before they agree on
/// their blocks.
void Stores::require(const Expression& value, const Stamp& stamp) {
  if (required_.contains(stamp.job)) return;
  PassPlan plan;
  pipeline_.attempt([&] { plan = plan_for(value).plan; });
  pipeline_.meet(stamp);
  fields_.mesh().geometry.make_ghosts ? fields_.require(plan) : fields_.require_spectra(plan);
  required_.insert(stamp.job);
}

Stores::Writer& Stores::writer_for(const Expression& value, Type type) {
  const auto target_for = [&](const PassPlan& plan) {
    Target target{fields_.types_for(plan), comm_.size() == 1};
    target.types.push_back(type);
    return target;
  };
  const auto known = std::ranges::find_if(writers_, [&](const auto& entry) {
    const auto& [text, writer] = entry;
    return text == value.text && writer.backend == fields_.backend() &&
           writer.target.types == target_for(writer.job.plan).types;
  });
  if (known != writers_.end()) {
    writers_.splice(writers_.begin(), writers_, known);
    return writers_.front().second;
  }
  Planned planned = plan_for(value);
  const Target target = target_for(planned.plan);
  if (writers_.size() == tuning::kept_jobs) writers_.pop_back();
  writers_.emplace_front(std::piecewise_construct, std::tuple(value.text),
                         std::forward_as_tuple(std::move(planned), fields_.backend(), target));
  pipeline_.admit(writers_.front().second.job);
  return writers_.front().second;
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
    check_reachable(like->data, "the store's destination", "a store to device memory");
  }
}

bool Stores::overlaps_fields(const PassPlan& plan, std::span<const View> views) const {
  std::vector<AddressRange> written;
  for (const View& view : views) {
    if (has_cells(view)) written.push_back(addresses_of(view, {}));
  }
  std::ranges::sort(written);
  for (std::size_t i = 1; i < written.size(); ++i) {
    written[i].second = std::max(written[i].second, written[i - 1].second);
  }
  for (const int field : plan.passes.back().groups[0].fields) {
    for (const View& view : fields_.blocks_for(plan).fields[field]) {
      const auto [start, end] = addresses_of(view, plan.extents.at(field));
      const auto later = std::ranges::lower_bound(written, AddressRange{end, 0});
      if (has_cells(view) && later != written.begin() && (later - 1)->second > start) return true;
    }
  }
  return false;
}

void Stores::divert(Writer& writer, std::span<const View> views, const View& like) {
  const Backend backend = backend_for(like.memory);
  std::size_t bytes = 0;
  for (const View& view : views) bytes += view.box.size() * sizeof(double);
  const Backend shared = backend == writer.backend ? backend : Backend::automatic;
  if (bytes > scratch_bytes_ || shared != scratch_backend_) {
    copier_.reset();
    scratch_bytes_ = 0;
    scratch_ = shared == Backend::cpu
                   ? Allocation(new char[bytes], std::default_delete<char[]>())
                   : gpu_allocation(bytes, shared == Backend::cuda ? Memory::device : Memory::host);
    scratch_bytes_ = bytes;
    scratch_backend_ = shared;
  }
  if (!copier_ || copier_->backend != backend || copier_->target.types[1] != like.type) {
    Graph graph(Grid{});
    PassPlan plan = plan_passes(graph, {.stores = {{1, graph.field(0)}}});
    copier_ = std::make_unique<Writer>(Planned{std::move(graph), std::move(plan)}, backend,
                                       Target{{Type::float64, like.type}, true});
  }
  std::vector<View> dense;
  dense.reserve(views.size());
  const auto* next = reinterpret_cast<const double*>(scratch_.get());
  for (const View& view : views) {
    dense.push_back(dense_view(like.memory, std::exchange(next, next + view.box.size()), view.box));
  }
  point(writer, fields_.blocks_for(writer.job.plan), dense);
  point(*copier_,
        {.boxes = writer.blocks.boxes,
         .fields = {dense},
         .layout_version = writer.blocks.layout_version},
        views);
}

void Stores::point(Writer& writer, const Blocks& blocks, std::span<const View> destination) {
  Blocks& own = writer.blocks;
  const std::uint64_t view_version = own.view_version + 1;
  if (own.layout_version != blocks.layout_version || own.fields.empty()) own = blocks;
  own.fields = blocks.fields;
  own.fields.emplace_back(destination.begin(), destination.end());
  own.view_version = view_version;
}

}  // namespace onepass::detail
