#include "reductions/runtime/communicator.hpp"

#include <array>
#include <cstdint>
#include <new>
#include <string>
#include <utility>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"

namespace onepass {
namespace detail {
namespace {

std::string text_of_mpi_status(int status) {
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  return text.data();
}

/// While it lives, calls on the host's communicator return their errors. The host's own error
/// handler is then put back.
class ReturnedErrors {
 public:
  explicit ReturnedErrors(MPI_Comm comm) : comm_(comm) {
    check_mpi(MPI_Comm_get_errhandler(comm, &hosts_handler_));
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  }
  ReturnedErrors(const ReturnedErrors&) = delete;
  ReturnedErrors& operator=(const ReturnedErrors&) = delete;
  ~ReturnedErrors() {
    MPI_Comm_set_errhandler(comm_, hosts_handler_);
    MPI_Errhandler_free(&hosts_handler_);
  }

 private:
  MPI_Comm comm_;
  MPI_Errhandler hosts_handler_ = MPI_ERRHANDLER_NULL;
};

/// Not collective. Makes and frees a communicator of this rank alone, and returns MPI's status.
int try_communicator_of_one(MPI_Comm comm) {
  MPI_Group self = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_SELF, &self);
  MPI_Comm alone = MPI_COMM_NULL;
  const int status = MPI_Comm_create_group(comm, self, 0, &alone);
  if (status == MPI_SUCCESS) MPI_Comm_free(&alone);
  MPI_Group_free(&self);
  return status;
}

/// Collective. `status` is that of a call that makes a communicator.
void expect_made_everywhere(MPI_Comm comm, int status) {
  together(comm, [&] {
    if (status == MPI_SUCCESS) return;
    throw Error("MPI cannot make another communicator (" + text_of_mpi_status(status) +
                "). It has a limited number, and each service holds some until it is destroyed; "
                "free the services and communicators that are no longer in use");
  });
}

}  // namespace

void check_mpi(int status) {
  if (status != MPI_SUCCESS) throw Error("MPI failed: " + text_of_mpi_status(status));
}

bool mpi_is_live() {
  int started = 0;
  int finished = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  return started != 0 && finished == 0;
}

void require_mpi() {
  if (!mpi_is_live()) throw Error("onepass needs MPI: call it between MPI_Init and MPI_Finalize");
}

Communicator::Communicator(MPI_Comm comm, int colour) {
  require_mpi();
  if (comm == MPI_COMM_NULL) throw Error("the communicator is MPI_COMM_NULL");
  // MPI has only so many communicators, and by default it aborts the program when they run out.
  const ReturnedErrors returned(comm);
  // If only some ranks have run out, Open MPI leaves the others waiting. So each first tries alone.
  expect_made_everywhere(comm, try_communicator_of_one(comm));
  expect_made_everywhere(comm, MPI_Comm_split(comm, colour, 0, &comm_));
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int ranks_in(MPI_Comm comm) {
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  return ranks;
}

Communicator::~Communicator() {
  if (mpi_is_live()) MPI_Comm_free(&comm_);
}

BeforeFinalize::BeforeFinalize(std::function<void()> work) : work_(std::move(work)) {
  // MPI_Finalize first deletes the attributes of MPI_COMM_SELF.
  const auto on_delete = [](MPI_Comm /*comm*/, int /*key*/, void* self, void* /*extra*/) -> int {
    if (const auto call = std::exchange(static_cast<BeforeFinalize*>(self)->work_, {})) call();
    return MPI_SUCCESS;
  };
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key_, nullptr));
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key_, this));
}

BeforeFinalize::~BeforeFinalize() {
  if (!std::exchange(work_, {}) || !mpi_is_live()) return;
  MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
  MPI_Comm_free_keyval(&key_);
}

}  // namespace detail

void broadcast(MPI_Comm comm, std::string& bytes, int root) {
  detail::require_mpi();
  std::uint64_t size = bytes.size();
  detail::check_mpi(MPI_Bcast(&size, 1, MPI_UINT64_T, root, comm));
  bytes.resize(size);
  detail::check_mpi(MPI_Bcast(bytes.data(), static_cast<int>(size), MPI_BYTE, root, comm));
}

void together(MPI_Comm comm, const std::function<void()>& work) {
  std::string failure;  // A letter for the kind of error, then its message.
  try {
    work();
  } catch (const InputError& error) {
    failure = std::string("I") + error.what();
  } catch (const std::bad_alloc&) {
    failure = "Eout of memory";
  } catch (const std::exception& error) {
    failure = std::string("E") + error.what();
  } catch (...) {
    failure = "Esomething was thrown that is not a std::exception";
  }
  detail::require_mpi();
  const int size = detail::ranks_in(comm);
  int first = failure.empty() ? size : detail::rank_in(comm);
  detail::check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  if (first == size) return;
  broadcast(comm, failure, first);
  if (failure[0] == 'I') throw InputError(failure.substr(1));
  throw Error(failure.substr(1));
}

}  // namespace onepass
