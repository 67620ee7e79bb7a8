#pragma once
// Turns the arguments of the C interface into C++ values. Each throws InputError for a bad one.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "onepass.h"
#include "onepass/service.hpp"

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

void expect_mpi();
void expect_communicator(MPI_Comm comm);
/// Gives a corner its bounds along the first `count` axes.
void set_bounds(Corner& corner, const double* values, int count);
Box box_of(const onepass_box& box);
std::vector<Box> boxes_of(const onepass_box* boxes, int count);
View view_of(const onepass_view& view);
Location location_of(const char* lower_faces, const char* upper_faces);
/// Splits a text at spaces and commas.
std::vector<std::string> words_of(const char* text);
void add_output(Service& service, std::unique_ptr<Sink> sink, std::int64_t steps, double time,
                const char* diagnostics, std::int64_t sample_steps, double sample_time);
void apply_option(const std::string& word, Grid& grid, Options& options);

}  // namespace onepass::detail::c
