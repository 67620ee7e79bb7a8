#include "reductions/pipeline.hpp"

#include "onepass/collective.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail {
namespace {

void merge_for_mpi(void* from, void* into, int* count, MPI_Datatype* type) {
  int bytes = 0;
  MPI_Type_size(*type, &bytes);
  const std::size_t words = bytes / sizeof(Word);
  for (int i = 0; i < *count; ++i) {
    merge_records(static_cast<Word*>(into) + i * words, static_cast<Word*>(from) + i * words);
  }
}

void count_cells(const Pass& pass, const Blocks& blocks, std::span<Word> record) {
  for (const Fold& fold : pass.cell_counts) {
    Word* counts = &record[pass.items.word_of(count_section, fold.item)];
    const int axis = fold.accumulator.axis;
    for (const Box& box : blocks.boxes) {
      if (axis == no_axis) {
        *counts += box.size();
      } else if (box.size() > 0) {
        for (std::int64_t plane = 0; plane < box.cells[axis]; ++plane) {
          counts[box.first[axis] + plane] += box.size() / box.cells[axis];
        }
      }
    }
  }
}

}  // namespace

Job::Job(MPI_Comm comm, const Graph& graph, Plan plan, Backend backend,
         const std::vector<Type>& types)
    : plan_(std::move(plan)), values_(graph, plan_), stages_(plan_.passes.size()) {
  const Trace trace("onepass: compile");
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    const Pass& pass = plan_.passes[i];
    stages_[i].kernel = backend == Backend::cuda && !pass.groups.empty()
                            ? make_cuda_kernel(comm, graph, pass, plan_.sums, types)
                            : make_cpu_kernel(graph, pass, plan_.sums);
    for (auto& record : stages_[i].records) record.resize(pass.items.words());
  }
  for (Stage& stage : stages_) {
    check_mpi(
        MPI_Type_contiguous(static_cast<int>(stage.records[0].size()), MPI_INT64_T, &stage.type));
    check_mpi(MPI_Type_commit(&stage.type));
  }
}

Job::~Job() {
  if (!mpi_is_live()) return;
  for (Stage& stage : stages_) MPI_Type_free(&stage.type);
}

Pipeline::Pipeline(const Communicator& comm, Deliver deliver)
    : comm_(comm), deliver_(std::move(deliver)) {
  check_mpi(MPI_Op_create(merge_for_mpi, 1, &merge_));
}

Pipeline::~Pipeline() {
  if (mpi_is_live()) MPI_Op_free(&merge_);
}

int Pipeline::begin(Job& job, const Blocks& blocks, std::span<const double> inputs, void* stream) {
  if (submitted_ >= queue_depth) wait_until(submitted_ - queue_depth + 1);
  for (int pass = 0; pass + 1 < std::ssize(job.stages_); ++pass) {
    enqueue(job, pass, blocks, inputs, stream);
    drain();
  }
  return static_cast<int>(submitted_ % queue_depth);
}

void Pipeline::launch(Job& job, const Blocks& blocks, std::span<const double> inputs,
                      void* stream) {
  enqueue(job, static_cast<int>(job.stages_.size()) - 1, blocks, inputs, stream);
}

void Pipeline::enqueue(Job& job, int pass, const Blocks& blocks, std::span<const double> inputs,
                       void* stream) {
  const Trace trace("onepass: launch");
  const auto slot = static_cast<int>(submitted_++ % queue_depth);
  Entry& entry = entries_[slot] = {.job = &job, .pass = pass};
  Job::Stage& stage = job.stages_[pass];
  try {
    if (!failure_) {
      stage.kernel->launch(blocks, job.values_.uniforms(pass, inputs), slot, stream);
      entry.launched = true;
    }
  } catch (const std::exception&) {
    fail(std::current_exception());
  }
  reset(stage.records[slot], job.plan_.passes[pass].items);
  count_cells(job.plan_.passes[pass], blocks, stage.records[slot]);
}

bool Pipeline::start_next(bool wait) {
  const auto slot = static_cast<int>(started_ % queue_depth);
  Entry& entry = entries_[slot];
  Job::Stage& stage = entry.job->stages_[entry.pass];
  std::vector<Word>& record = stage.records[slot];
  try {
    if (entry.launched && !stage.kernel->collect(slot, wait, record)) return false;
  } catch (const std::exception&) {
    fail(std::current_exception());
    entry.launched = false;
  }
  const Trace trace("onepass: start all-reduce");
  record[failure_word] = entry.launched ? 0 : 1;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, record.data(), 1, stage.type, merge_, comm_.get(),
                           &entry.request));
  ++started_;
  return true;
}

bool Pipeline::deliver_next(bool wait) {
  const auto slot = static_cast<int>(delivered_ % queue_depth);
  Entry& entry = entries_[slot];
  int complete = 0;
  do {
    check_mpi(MPI_Test(&entry.request, &complete, MPI_STATUS_IGNORE));
  } while (wait && complete == 0);
  if (complete == 0) return false;
  const std::vector<Word>& record = entry.job->stages_[entry.pass].records[slot];
  if (record[failure_word] != 0 && !first_failed_) first_failed_ = delivered_;
  ++delivered_;
  if (!first_failed_) {
    const Trace trace("onepass: deliver");
    entry.job->values_.receive(entry.pass, record);
    if (entry.pass + 1 == std::ssize(entry.job->stages_)) deliver_(slot);
  }
  return true;
}

void Pipeline::poll() {
  while (started_ < submitted_ && start_next(false)) {
  }
  while (delivered_ < started_ && deliver_next(false)) {
  }
}

void Pipeline::wait_until(std::uint64_t count) {
  const Trace trace("onepass: wait");
  while (started_ < count) start_next(true);
  while (delivered_ < count) deliver_next(true);
  if (!first_failed_ || *first_failed_ >= count) return;
  while (started_ < submitted_) start_next(true);
  while (delivered_ < submitted_) deliver_next(true);
  throw_failure();
}

void Pipeline::drain() { wait_until(submitted_); }

void Pipeline::settle() {
  drain();
  throw_failure();
}

void Pipeline::throw_failure() {
  try {
    together(comm_.get(), [&] {
      if (failure_) std::rethrow_exception(failure_);
    });
  } catch (const std::exception&) {
    broken_ = true;
    throw;
  }
}

void Pipeline::fail(std::exception_ptr error) {
  if (!failure_) failure_ = std::move(error);
}

}  // namespace onepass::detail
