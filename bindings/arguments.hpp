#pragma once
// Turns the arguments of the C interface into C++ values. Each throws InputError for a bad one.

#include <span>
#include <string>
#include <vector>

#include "onepass.h"
#include "onepass/error.hpp"
#include "onepass/expression.hpp"
#include "onepass/geometry.hpp"
#include "onepass/options.hpp"
#include "onepass/schedule.hpp"
#include "onepass/view.hpp"

namespace onepass::detail::c {

template <class T>
T* given(T* pointer, const char* what) {
  if (pointer == nullptr) throw InputError(std::string(what) + " is null");
  return pointer;
}

template <class T>
std::array<T, 3> triple(const T* values, T otherwise = 0) {
  if (values == nullptr) return {otherwise, otherwise, otherwise};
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
Box box_of(const onepass_box& box);
std::vector<Box> boxes_of(const onepass_box* boxes, int count);
View view_of(const onepass_view& view);
Geometry geometry_of(const onepass_geometry& from);
Location location_of(const char* lower_faces, const char* upper_faces);
std::vector<std::string> words_of(const char* text);
std::vector<Expression> names_of(const char* text);
/// `prefix` starts the two arguments' names in an error.
Schedule schedule_from(std::int64_t steps, double time, const std::string& prefix);
void apply_option(const std::string& word, Grid& grid, Options& options);

}  // namespace onepass::detail::c
