#include "reductions/backends/gpu/launcher.hpp"

#include <algorithm>

namespace onepass::detail {

/// Room for the kernel's static shared memory, beside the dynamic part.
constexpr int static_shared_bytes = 1024;

Launcher::Launcher(const Graph& graph, const PassPlan& plan, std::size_t pass, const Target& target,
                   const std::string& binary)
    : graph_(graph),
      pass_(plan.passes[pass]),
      flat_(target.flat),
      source_(write_source(
          graph, plan, pass, target,
          gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_shared_bytes)),
      module_(load_module(source_.text, gpu_architecture(), binary, source_.parts)) {
  const int bytes = source_.shared_bytes;
  check_cuda(
      cudaFuncSetAttribute(module_->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident_, module_->kernel,
                                                           block_threads, bytes));
  const auto scatters = [](const Group& group) {
    return !group.reductions.empty() && group.reductions.back().reduction.entry != no_node;
  };
  if (std::ranges::all_of(pass_.groups, scatters))
    resident_ = std::min(resident_, tuning::most_counting_blocks);
  resident_ = std::max(resident_, 1) * gpu_attribute(cudaDevAttrMultiProcessorCount);
  arguments.first_word = pass_.first_word;
  arguments.words = pass_.words;
  arguments.formula_count = static_cast<int>(source_.formulas.size());
  for (const Group& group : pass_.groups)
    arguments.reducing_groups += group.reductions.empty() || group.continues ? 0 : 1;
  if (plan.table.needs_epilogue) epilogue.emplace(plan, pass, target.device_resident);
}

void Launcher::launch(const Blocks& blocks, const PatchRecord* patches,
                      std::span<const FieldView> views, cudaStream_t stream) {
  const std::uint64_t version = flat_ ? blocks.view_version : blocks.layout_version;
  if (version_ != version) lay_out(blocks, patches, views, stream);
  version_ = version;
  for (int axis = 0; axis < 3; ++axis)
    arguments.periods[axis] = static_cast<int>(blocks.periods[axis]);
  void* parameter = &arguments;
  check_cuda(cudaLaunchKernel(module_->kernel, thread_blocks_, block_threads, &parameter,
                              source_.shared_bytes, stream));
  if (epilogue) epilogue->launch(arguments, patches != nullptr ? patches->data : nullptr, stream);
}

void Launcher::lay_out(const Blocks& blocks, const PatchRecord* patches,
                       std::span<const FieldView> views, cudaStream_t stream) {
  const LaunchTables tables = flat_ ? schedule_flat(pass_, source_, resident_)
                                    : schedule(graph_, pass_, source_, blocks, patches, resident_);
  if (epilogue && (version_ == 0 || patches != nullptr)) epilogue->lay_out(tables.groups);
  thread_blocks_ = {tables.thread_blocks[0], tables.thread_blocks[1]};
  arguments.fields = static_cast<int>(blocks.fields.size());

  std::vector<char> packed;
  const auto pack = [&](const auto& table) {
    const std::size_t start = (packed.size() + 15) / 16 * 16;
    const auto* bytes = reinterpret_cast<const char*>(table.data());
    packed.resize(start + std::span(table).size_bytes());
    std::copy_n(bytes, packed.size() - start, packed.data() + start);
    return static_cast<int>(start);
  };
  arguments.groups = pack(tables.groups);
  arguments.tasks = pack(tables.tasks);
  arguments.partitions = pack(tables.partitions);
  arguments.bindings = pack(source_.bindings);
  arguments.constants = pack(source_.constants);
  arguments.formulas = pack(source_.formulas);
  arguments.metrics = pack(blocks.metrics);
  arguments.metric_rows = static_cast<int>(blocks.metric_rows);
  if (flat_) arguments.flat_views = pack(views);
  // Flat arrays never change size, so they keep their buffers. Those are recycled, and must not be
  // released while a kernel may use them.
  const auto renew = [&](Allocation& buffer, std::size_t bytes) {
    if (!flat_) buffer.reset();
    if (!buffer) buffer = gpu_allocation(bytes, Memory::device, flat_);
    return buffer.get();
  };
  if (source_.tables_in_parameters) {
    std::ranges::copy(packed, arguments.bytes);
  } else {
    arguments.tables = renew(tables_, packed.size());
    check_cuda(cudaMemcpyAsync(tables_.get(), packed.data(), packed.size(), cudaMemcpyHostToDevice,
                               stream));
  }

  if (!pass_.reduces()) return;
  const std::size_t bytes =
      tables.partial_words * sizeof(Bits) + (1 + pass_.groups.size()) * sizeof(unsigned);
  arguments.partials = reinterpret_cast<Bits*>(renew(partials_, bytes));
  arguments.finished = reinterpret_cast<unsigned*>(arguments.partials + tables.partial_words);
  check_cuda(cudaMemsetAsync(partials_.get(), 0, bytes, stream));
}

}  // namespace onepass::detail
