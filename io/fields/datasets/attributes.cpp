#include "io/fields/datasets/objects.hpp"

#include <cctype>
#include <charconv>
#include <iterator>
#include <sstream>

namespace onepass::detail::io {

bool has_attribute(hid_t object, const char* name) { return H5Aexists(object, name) > 0; }

std::vector<double> attribute_numbers(hid_t object, const char* name) {
  if (!has_attribute(object, name)) return {};
  const hdf5::Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const H5T_class_t kind = H5Tget_class(hdf5::Handle(H5Aget_type(attribute)));
  if (kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM) {
    const hssize_t count = H5Sget_simple_extent_npoints(hdf5::Handle(H5Aget_space(attribute)));
    hdf5::check(count);
    std::vector<double> numbers(count);
    if (count > 0) hdf5::check(H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers.data()));
    return numbers;
  }
  const std::string word = attribute_word(object, name);
  double number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size()) return {};
  return {number};
}

std::vector<std::string> attribute_texts(hid_t object, const char* name) {
  if (!has_attribute(object, name)) return {};
  const hdf5::Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const hdf5::Handle type(H5Aget_type(attribute));
  const hssize_t count = H5Sget_simple_extent_npoints(hdf5::Handle(H5Aget_space(attribute)));
  if (H5Tget_class(type) != H5T_STRING || count < 1) return {};
  std::vector<std::string> texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    hdf5::check(H5Aread(attribute, type, static_cast<void*>(pointers.data())));
    for (char* characters : pointers) {
      texts.emplace_back(characters == nullptr ? "" : characters);
      H5free_memory(characters);
    }
  } else {
    const std::size_t length = H5Tget_size(type);
    std::string all(count * length, '\0');
    hdf5::check(H5Aread(attribute, type, all.data()));
    for (hssize_t i = 0; i < count; ++i) texts.push_back(all.substr(i * length, length));
  }
  for (std::string& text : texts) text.erase(text.find_last_not_of(std::string_view(" \0", 2)) + 1);
  return texts;
}

std::string attribute_text(hid_t object, const char* name) {
  const std::vector<std::string> texts = attribute_texts(object, name);
  return texts.size() == 1 ? texts[0] : "";
}

std::string attribute_word(hid_t object, const char* name) {
  return lower_case(attribute_text(object, name));
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::vector<std::string> split_at_spaces(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace onepass::detail::io
