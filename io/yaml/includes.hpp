#pragma once
// The definitions of an input: its constants, functions, fields and diagnostics, with those of the
// files that it includes.

#include "io/yaml/input_state.hpp"

namespace onepass::detail {

constexpr std::size_t max_included_files = 256;

/// Collective. Gives every rank a file's text, which rank 0 reads. Throws InputError.
std::string read_together(InputState& state, const std::string& path);

/// Collective. Adds the definitions of the included files to the input's tree, and their text to
/// its text, as comments. A definition that is a YAML list becomes the text of a vector. Throws
/// InputError.
void merge_includes(InputState& state);

/// The text of a value in which a list stands for a vector, as in "[u, v, w]". Throws InputError.
std::string expression_text(const YamlNode& value);

}  // namespace onepass::detail
