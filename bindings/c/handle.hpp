#pragma once
// What the files of the C interface share: the struct behind the opaque onepass_service, checks of
// arguments, and wrappers that turn exceptions into statuses.

#include <algorithm>
#include <exception>
#include <iterator>
#include <map>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "diagnostics/language/suggestion.hpp"
#include "onepass.h"
#include "onepass/service.hpp"
#include "reductions/base/float_mode.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/communicator.hpp"

struct onepass_service {
  bool in_sink = false;  ///< Declared first, since the service's destructor may call its sinks.
  onepass::Service service;
  std::string input_text = {};
  std::vector<onepass::View> views = {};  ///< Kept, so that set_field() does not allocate.
  std::vector<onepass::ColumnView> columns = {};

  // Storage for the pointers that calls return.
  std::string state = {};
  std::vector<std::string> names = {};
  std::vector<const char*> name_pointers = {};
};

namespace onepass::detail::c {

/// Returns the pointer, or throws if it is null.
template <class T>
T* given(T* pointer, const char* what) {
  if (pointer == nullptr) throw InputError(std::string(what) + " is null");
  return pointer;
}

template <class T>
std::array<T, 3> triple(const T* values) {
  if (values == nullptr) return {};
  return {values[0], values[1], values[2]};
}

template <class T>
std::span<const T> list(const T* items, std::int64_t count) {
  if (count < 0) throw InputError("a count is negative");
  return {count == 0 ? items : given(items, "a list"), static_cast<std::size_t>(count)};
}

inline std::string or_empty(const char* text) { return text == nullptr ? "" : text; }

/// Splits a text at spaces and commas.
inline std::vector<std::string> words_of(const char* text) {
  std::string spaced = or_empty(text);
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream stream(spaced);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// What a word stands for. The message for an unknown word starts with `fault`.
template <class T>
T choose(const std::string& word, const std::map<std::string, T>& choices, const char* fault) {
  if (choices.contains(word)) return choices.at(word);
  std::vector<std::string> known;
  known.reserve(choices.size());
  for (const auto& choice : choices) known.push_back(choice.first);
  throw InputError(fault + quote(word) + suggestion(word, known));
}

inline void expect_communicator(MPI_Comm comm) {
  if (!mpi_is_live()) throw Error("MPI is not running; call MPI_Init first");
  if (comm == MPI_COMM_NULL) throw InputError("the communicator is null");
}

/// MPI_Comm_f2c would abort if MPI is not running. That is left for expect_communicator() to
/// report.
inline MPI_Comm from_fortran(int comm) {
  return mpi_is_live() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL;
}

inline thread_local std::string last_error;

/// Runs `work` and returns its status. A failure's message is kept for onepass_last_error().
template <class Work>
int guarded(const Work& work) noexcept {
  const DefaultFloatMode mode;
  try {
    work();
    return ONEPASS_OK;
  } catch (const std::exception& error) {
    last_error = error.what();
    return dynamic_cast<const InputError*>(&error) != nullptr ? ONEPASS_BAD_INPUT : ONEPASS_FAILED;
  }
}

/// Runs `work` on the service behind a handle.
template <class Work>
int with(onepass_service* handle, const Work& work) noexcept {
  return guarded([&] {
    if (given(handle, "the service")->in_sink) throw InputError("a sink may not call its service");
    work(handle->service);
  });
}

}  // namespace onepass::detail::c
