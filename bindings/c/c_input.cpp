// A YAML input in which a C host keeps its own settings.

#include <charconv>
#include <sstream>

#include "bindings/c/handle.hpp"
#include "onepass/collective.hpp"
#include "onepass/input.hpp"

struct onepass_input {
  onepass::Input input;
  std::string text = {};  ///< What onepass_input_text() points to.
};

namespace onepass::detail::c {
namespace {

/// A list's item by its position, or a mapping's value by its key.
Entry part_of(const Entry& whole, const std::string& part) {
  const char* const end = part.data() + part.size();
  std::size_t position = 0;
  const auto [stop, fault] = std::from_chars(part.data(), end, position);
  if (!whole || whole.is_mapping() || stop != end || fault != std::errc{}) return whole[part];
  const std::vector<Entry> items = whole.items();
  if (position >= items.size()) whole.fail("it has no item " + part + "; they count from 0");
  return items[position];
}

template <class T, class Read>
int read_entry(onepass_input* handle, const char* key, T* result, const Read& read) noexcept {
  return guarded([&] {
    Entry entry = given(handle, "the input")->input.root();
    std::istringstream parts(given(key, "the key"));
    for (std::string part; std::getline(parts, part, '.');) entry = part_of(entry, part);
    *given(result, "the result") = read(entry);
  });
}

}  // namespace
}  // namespace onepass::detail::c

using namespace onepass::detail::c;

int onepass_open_input(MPI_Comm comm, const char* path, const char* const* settings, int count,
                       onepass_input** input) {
  return guarded([&] {
    if (input != nullptr) *input = nullptr;
    expect_communicator(comm);
    std::vector<std::string> changes;
    onepass::together(comm, [&] {
      given(input, "the place for the input");
      given(path, "the path");
      for (const char* text : list(settings, count)) changes.emplace_back(given(text, "a setting"));
    });
    *input = new onepass_input{{comm, path, changes}};
  });
}

/// For the Fortran module alone, which has a communicator's Fortran handle.
extern "C" int onepass_detail_open_input(int comm, const char* path, const char* const* settings,
                                         int count, onepass_input** input) {
  return onepass_open_input(from_fortran(comm), path, settings, count, input);
}

void onepass_close_input(onepass_input* input) { delete input; }

int onepass_load_input(onepass_service* service, onepass_input* input, const char* host_keys) {
  return with(service, [&](onepass::Service& s) {
    onepass::load(s, given(input, "the input")->input, words_of(host_keys));
  });
}

int onepass_input_count(onepass_input* input, const char* key, int* count) {
  return read_entry(input, key, count, [](const onepass::Entry& entry) {
    return entry ? static_cast<int>(entry.items().size()) : 0;
  });
}

int onepass_input_number(onepass_input* input, const char* key, double* value) {
  return read_entry(input, key, value, [](const onepass::Entry& entry) { return entry.number(); });
}

int onepass_input_integer(onepass_input* input, const char* key, int64_t least, int64_t* value) {
  return read_entry(input, key, value,
                    [&](const onepass::Entry& entry) { return entry.integer(least); });
}

int onepass_input_flag(onepass_input* input, const char* key, int* value) {
  return read_entry(input, key, value,
                    [](const onepass::Entry& entry) { return entry.flag() ? 1 : 0; });
}

int onepass_input_text(onepass_input* input, const char* key, const char** text) {
  return read_entry(input, key, text, [&](const onepass::Entry& entry) {
    input->text = entry.text();
    return input->text.c_str();
  });
}
