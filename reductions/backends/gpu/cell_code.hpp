#pragma once
// Writes a program as CUDA statements. Names are generated and numbers are written as bits, so no
// text from an input reaches the compiler.

#include <string>
#include <vector>

#include "reductions/backends/interface/executor.hpp"

namespace onepass::detail {

/// The values that a group's code reads from tables. Groups that differ only in these share their
/// code.
struct Bindings {
  std::vector<int> integers;      ///< The group's fields, then offsets into other tables.
  std::vector<double> constants;  ///< The code calls them k0, k1 and so on.
  std::string members;            ///< Declares the members that hold what is read only once.
};

/// What all the code of one kernel refers to.
struct KernelContext {
  const Graph& graph;
  const Table& table;
  const Target& target;
  /// The edges of all bins, which start the kernel's constants, and where each set of bins begins.
  std::vector<double> edges = {};
  std::map<int, int> first_edges = {};
};

const char* c_type(Type type);

/// A generated name ends in a letter for its cell, a or b. This replaces each @ by that letter.
std::string for_cell(std::string text, int cell);

class CellCode {
 public:
  /// Writes code for one or two `cells` at once. With `given_math`, the generated function divides
  /// with a `math` object from its caller, which also checks the result.
  CellCode(KernelContext& context, Bindings& bindings, const Program& program, int cells,
           bool given_math)
      : context_(context),
        bindings_(bindings),
        program_(program),
        cells_(cells),
        given_math_(given_math) {}

  /// How many of a program's loads are made ahead of its arithmetic.
  static int loaded_ahead(const Program& program);
  /// Writes a struct that holds the prefetched values, and a function that loads it.
  [[nodiscard]] std::string loader(const char* type, const char* name) const;
  /// Appends to `text` the instructions up to and including `last`. Instruction i is called vi@.
  void write_through(int last);
  /// Appends a statement for each cell.
  void say(const std::string& statement);

  std::string text;

 private:
  static std::vector<bool> find_loads_ahead(const Program& program);
  [[nodiscard]] const char* type_loaded(const Instruction& load) const;
  [[nodiscard]] std::string load(const Instruction& instruction) const;
  [[nodiscard]] std::string grid_read(const Instruction& instruction) const;
  std::string constant(double value);
  std::string bind(int value, const char* type, const char* fetch);
  std::string lookup(const Instruction& instruction);
  [[nodiscard]] std::string entry(const Instruction& instruction) const;
  std::string bin(const Instruction& instruction);
  std::string expression(const Instruction& instruction);
  void write(int instruction);
  void write_quick_math();

  KernelContext& context_;
  Bindings& bindings_;
  const Program& program_;
  int cells_;
  bool given_math_;
  std::vector<bool> written_ = std::vector(program_.code.size(), false);
  std::vector<bool> ahead_ = find_loads_ahead(program_);
  int next_ = 0;
};

}  // namespace onepass::detail
