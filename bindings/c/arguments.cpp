#include "bindings/c/arguments.hpp"

#include <algorithm>
#include <sstream>

#include "diagnostics/language/suggestion.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::c {

void expect_mpi() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) throw Error("MPI is not running; call MPI_Init first");
}

void expect_communicator(MPI_Comm comm) {
  expect_mpi();
  if (comm == MPI_COMM_NULL) throw InputError("the communicator is null");
}

void set_bounds(Corner& corner, const double* values, int count) {
  if (count > 3) throw InputError("lower and upper have at most three values, one for each axis");
  int axis = 0;
  for (const double value : list(values, count)) corner.set(axis++, value);
}

Box box_of(const onepass_box& box) { return {triple(box.first), triple(box.cells)}; }

std::vector<Box> boxes_of(const onepass_box* boxes, int count) {
  std::vector<Box> converted;
  for (const onepass_box& box : list(boxes, count)) converted.push_back(box_of(box));
  return converted;
}

View view_of(const onepass_view& view) {
  if (view.type < ONEPASS_FLOAT64 || view.type > ONEPASS_INT32 || view.memory < ONEPASS_HOST ||
      view.memory > ONEPASS_DEVICE) {
    throw InputError("a view has an unknown type, kind of memory or number of dimensions");
  }
  return {view.data,        static_cast<Type>(view.type), static_cast<Memory>(view.memory),
          box_of(view.box), triple(view.strides),         triple(view.ghosts)};
}

Location location_of(const char* lower_faces, const char* upper_faces) {
  Location location{};
  const auto mark = [&](const char* axes, Place place) {
    for (const std::string& word : words_of(axes)) {
      for (const char letter : word) {
        if (letter < 'x' || letter > 'z') {
          throw InputError("faces are named by the axes x, y and z, not " + quote(axes));
        }
        Place& along = location[letter - 'x'];
        if (along != Place::centre) {
          throw InputError(std::string("the faces along ") + letter + " are named twice");
        }
        along = place;
      }
    }
  };
  mark(lower_faces, Place::lower_face);
  mark(upper_faces, Place::upper_face);
  return location;
}

std::vector<std::string> words_of(const char* text) {
  std::string spaced = or_empty(text);
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream stream(spaced);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

void add_output(Service& service, std::unique_ptr<Sink> sink, std::int64_t steps, double time,
                const char* diagnostics, std::int64_t sample_steps, double sample_time) {
  const auto schedule = [](std::int64_t count, double span, const std::string& prefix) {
    if ((count == 0) == (span == 0)) {
      throw InputError("give either " + prefix + "every or " + prefix + "interval");
    }
    return count != 0 ? every(count) : interval(span);
  };
  const std::vector<std::string> words = words_of(diagnostics);
  const std::vector<Expression> names(words.begin(), words.end());
  if (sample_steps == 0 && sample_time == 0) {
    return service.add_output(std::move(sink), schedule(steps, time, ""), names);
  }
  const bool only_rows = sample_steps == ONEPASS_ROWS && sample_time == 0;
  service.add_output(std::move(sink), schedule(steps, time, ""), names,
                     only_rows ? rows() : schedule(sample_steps, sample_time, "sample_"));
}

void apply_option(const std::string& word, Grid& grid, Options& options) {
  const std::vector<std::string> known{
      "backend=auto", "backend=cpu", "backend=cuda", "sums=reproducible", "sums=fast",   "order=2",
      "order=4",      "order=6",     "order=8",      "partial=false",     "partial=true"};
  if (std::ranges::find(known, word) == known.end()) {
    throw InputError("unknown option " + quote(word) + suggestion(word, known));
  }
  if (word.starts_with("order")) grid.order = word.back() - '0';
  if (word.starts_with("partial")) grid.partial = word.ends_with("true");
  if (word.starts_with("sums")) {
    options.sums = word.ends_with("fast") ? Sums::fast : Sums::reproducible;
  }
  if (word == "backend=auto") options.backend = Backend::automatic;
  if (word == "backend=cpu") options.backend = Backend::cpu;
  if (word == "backend=cuda") options.backend = Backend::cuda;
}

}  // namespace onepass::detail::c
