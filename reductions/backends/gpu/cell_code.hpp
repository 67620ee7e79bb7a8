#pragma once
// Writes a program as CUDA statements. Names are generated and numbers are written as bits, so no
// text from an input reaches the compiler.

#include <string>
#include <vector>

#include "reductions/backends/interface/executor.hpp"

namespace onepass::detail {

/// What a group's code leaves to tables, so that groups which differ only in these can share it.
struct Bindings {
  std::vector<int> integers;      ///< Its fields come first.
  std::vector<double> constants;  ///< The code calls them k0, k1 and so on.
  std::string members;            ///< Declares what it fetches once.
};

/// What all the code of one kernel refers to.
struct KernelContext {
  const Graph& graph;
  const Table& table;
  const Target& target;
  /// The start of the kernel's constants, and where each of the graph's bins has its edges there.
  std::vector<double> edges = {};
  std::map<int, int> first_edges = {};
};

const char* c_type(Type type);

/// The code's names end in a letter for their cell, a or b. This puts one for each @.
std::string for_cell(std::string text, int cell);

class CellCode {
 public:
  /// For one or two cells at once. With `given_math`, the function gets its way to divide from its
  /// caller, who checks it.
  CellCode(KernelContext& context, Bindings& bindings, const Program& program, int cells,
           bool given_math)
      : context_(context),
        bindings_(bindings),
        program_(program),
        cells_(cells),
        given_math_(given_math) {}

  /// How many of a program's loads are made ahead of its arithmetic.
  static int loaded_ahead(const Program& program);
  /// A struct of those values, and a function that fills it.
  [[nodiscard]] std::string loader(const char* type, const char* name) const;
  /// Appends to `text` the instructions up to and including `last`. Instruction i is called vi@.
  void write_through(int last);
  /// Appends a statement for each cell.
  void say(const std::string& statement);

  std::string text;

 private:
  static std::vector<bool> find_loads_ahead(const Program& program);
  [[nodiscard]] std::string load(const Instruction& instruction) const;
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
