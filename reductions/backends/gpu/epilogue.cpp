#include "reductions/backends/gpu/epilogue.hpp"

#include <algorithm>

namespace onepass::detail {
namespace {

Allocation on_gpu(const auto& list) {
  return list.empty() ? nullptr : copy_to_gpu(std::as_bytes(std::span(list)));
}

std::vector<Closing> closings_of(const Pass& pass) {
  std::vector<Closing> closings;
  for (int group = 0; group < std::ssize(pass.groups); ++group) {
    for (const Accumulator kind : all_accumulators) {
      const Word items = pass.groups[group].count[kind];
      for (Word first = 0; first < items; first += block_threads) {
        closings.push_back({kind, group, first, std::min(first + block_threads, items)});
      }
    }
  }
  return closings;
}

}  // namespace

Epilogue::Epilogue(const PassPlan& plan, std::size_t pass, bool evaluates) {
  const std::vector<Closing> closings = closings_of(plan.passes[pass]);
  closing_count_ = static_cast<unsigned>(closings.size());
  closings_ = on_gpu(closings);
  if (!evaluates) return;

  const Table& table = plan.table;
  const std::span formulas(table.formulas.data() + table.before[pass + 1],
                           table.formulas.data() + table.before[pass + 2]);
  formulas_ = on_gpu(formulas);
  reshapes_ = on_gpu(table.reshapes);
  for (int first = 0; first < std::ssize(formulas); first += formulas[first].wave) {
    const Formula& wave = formulas[first];
    const Word threads = Word{wave.wave} * wave.width * (wave.folds() ? warp_threads : 1);
    const Word blocks =
        threads > tuning::entries_for_one_block ? (threads - 1) / block_threads + 1 : 1;
    if (blocks > 1 || evaluations_.empty() || evaluations_.back().thread_blocks > 1) {
      evaluations_.push_back({first, first, static_cast<unsigned>(blocks)});
    }
    evaluations_.back().end += wave.wave;
  }
}

void Epilogue::launch(const Arguments& of_pass, cudaStream_t stream) const {
  EpilogueArguments arguments{
      .closings = reinterpret_cast<const Closing*>(closings_.get()),
      .groups = reinterpret_cast<const GroupTable*>(of_pass.tables + of_pass.groups),
      .open = of_pass.open,
      .records = of_pass.records,
      .reshapes = reinterpret_cast<const Reshape*>(reshapes_.get()),
      .table = of_pass.table,
      .host_table = host_table};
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
  if (closing_count_ > 0) start(closing_count_);
  arguments.closings = nullptr;
  const auto* formulas = reinterpret_cast<const Formula*>(formulas_.get());
  for (const auto& [first, end, thread_blocks] : evaluations_) {
    arguments.first = formulas + first;
    arguments.end = formulas + end;
    start(thread_blocks);
  }
}

}  // namespace onepass::detail
