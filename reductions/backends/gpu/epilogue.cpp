#include "reductions/backends/gpu/epilogue.hpp"

#include <algorithm>

namespace onepass::detail {
namespace {

Allocation on_gpu(const auto& list) {
  return list.empty() ? nullptr : copy_to_gpu(std::as_bytes(std::span(list)));
}

std::vector<FinalizeTask> finalize_tasks_of(std::span<const GroupTable> groups) {
  std::vector<FinalizeTask> finalize_tasks;
  for (int group = 0; group < std::ssize(groups); ++group) {
    for (const Accumulator kind : all_accumulators) {
      const Word items = groups[group].items[kind];
      for (Word first = 0; first < items; first += block_threads) {
        finalize_tasks.push_back({kind, group, first, std::min(first + block_threads, items)});
      }
    }
  }
  return finalize_tasks;
}

}  // namespace

Epilogue::Epilogue(const PassPlan& plan, std::size_t pass, bool evaluates) {
  if (!evaluates) return;

  const Table& table = plan.table;
  const std::span formulas(table.formulas.data() + table.before[pass + 1],
                           table.formulas.data() + table.before[pass + 2]);
  formulas_ = on_gpu(formulas);
  reshapes_ = on_gpu(table.reshapes);
  for (int first = 0; first < std::ssize(formulas); first += formulas[first].batch_size) {
    const Formula& batch = formulas[first];
    const Word threads =
        Word{batch.batch_size} * batch.width * (batch.reduces() ? warp_threads : 1);
    const Word blocks =
        threads > tuning::entries_for_one_block ? (threads - 1) / block_threads + 1 : 1;
    if (blocks > 1 || evaluations_.empty() || evaluations_.back().thread_blocks > 1) {
      evaluations_.push_back({first, first, static_cast<unsigned>(blocks)});
    }
    evaluations_.back().end += batch.batch_size;
  }
}

void Epilogue::lay_out(std::span<const GroupTable> groups) {
  const std::vector<FinalizeTask> finalize_tasks = finalize_tasks_of(groups);
  finalize_count_ = static_cast<unsigned>(finalize_tasks.size());
  finalize_tasks_ = on_gpu(finalize_tasks);
}

void Epilogue::launch(const Arguments& of_pass, Word* patches, cudaStream_t stream) const {
  EpilogueArguments arguments{
      .finalize_tasks = reinterpret_cast<const FinalizeTask*>(finalize_tasks_.get()),
      .groups = reinterpret_cast<const GroupTable*>(of_pass.tables + of_pass.groups),
      .partials = of_pass.partials,
      .records = of_pass.records,
      .patches = patches,
      .reshapes = reinterpret_cast<const Reshape*>(reshapes_.get()),
      .table = of_pass.table,
      .host_table = host_table,
      .held = held,
      .time_steps = time_steps};
  const auto start = [&](unsigned thread_blocks) {
    void* parameter = &arguments;
    cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                              .val = {.programmaticStreamSerializationAllowed = 1}};
    const cudaLaunchConfig_t config{.gridDim = thread_blocks,
                                    .blockDim = block_threads,
                                    .stream = stream,
                                    .attrs = &early,
                                    .numAttrs = starts_early_ ? 1U : 0U};
    check_cuda(cudaLaunchKernelExC(&config, module_->kernel, &parameter));
  };
  if (finalize_count_ > 0) start(finalize_count_);
  arguments.finalize_tasks = nullptr;
  const auto* formulas = reinterpret_cast<const Formula*>(formulas_.get());
  for (const auto& [first, end, thread_blocks] : evaluations_) {
    arguments.first = formulas + first;
    arguments.end = formulas + end;
    start(thread_blocks);
  }
}

}  // namespace onepass::detail
