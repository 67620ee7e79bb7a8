#pragma once
// What the time stepper needs from a set of equations.

#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "onepass/input.hpp"
#include "solver/numerics/block.hpp"
#include "solver/numerics/machine.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

using Names = std::vector<std::string>;

/// A derived field or a built-in diagnostic.
struct Formula {
  std::string name;
  std::string expression;
  std::string description;
};

/// What the rest of the solver needs to know about a model.
struct Traits {
  std::vector<std::string> fields;
  /// The keys of `initial`, one for each field. Each has a default expression, which is empty if
  /// the key is required.
  std::vector<std::pair<std::string, std::string>> initial;
  /// The number of fields in a system. Each system is advanced independently of the others.
  int components = 1;
  int scratch_arrays = 0;
  int reach = 0;  ///< How many cells away one stage reads.
  std::vector<Formula> derived;
  std::vector<Formula> builtins;
  std::vector<Formula> for_sets;  ///< What the shipped sets need, unless the input defines it.
  std::map<std::string, double> parameters;
  std::map<std::string, double> wall_values;  ///< Named as in "u at y_lower".
  /// One over the longest stable step, as a number or as a per-cell expression.
  std::variant<double, std::string> rate;
  std::string rate_hint;  ///< The likely cause if that expression is not finite.
  /// Only if the rate is an expression: the typical size of each field, as an expression of the
  /// stored fields. A change of that size would about double the rate.
  std::vector<std::string> scales;
};

/// One Runge-Kutta stage: next = base + weight (current - base + dt L(current)), where L is the
/// right-hand side. The arrays of a system are consecutive. `next` may be `base`, and only
/// `current` has its halo filled.
struct Stage {
  const double* base;
  const double* current;
  double* next;
  double* scratch;
  double weight;
  double dt;
  std::size_t field;     ///< The index of the system's first field.
  const double* tables;  ///< The block's nearest_tables(), on the machine.
  /// Null if the system has no sources. Otherwise a host list with a pointer for each field, which
  /// is null or an array to add to L.
  const double* const* sources;
};

/// A set of equations, with its kernels for one back end.
class Model {
 public:
  Model(Traits traits, Mesh mesh) : traits_(std::move(traits)), mesh_(std::move(mesh)) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] const Mesh& mesh() const { return mesh_; }

  /// Turns one system's initial values into its stored fields, in place on the host. Throws
  /// InputError if they are not physical.
  virtual void to_stored(std::span<std::vector<double>> /*values*/) const {}
  /// Queues one stage for the cells of `region`, which counts from the block's first own cell.
  virtual void advance(Machine& machine, const Block& block, const Box& region,
                       const Stage& stage) const = 0;

 private:
  Traits traits_;
  Mesh mesh_;
};

/// Makes the model that the keys `model` and `boundaries` describe. A model with no fixed fields of
/// its own takes the names in `offered`. Throws InputError.
std::unique_ptr<Model> make_model(const Entry& input, const Mesh& mesh, const Names& offered,
                                  Backend backend);

/// Each model defines this for the back end that its file is being compiled for.
template <class Tag, Backend>
std::unique_ptr<Model> make(const Entry& input, const Mesh& mesh, const Names& offered);

/// Reads an entry that is one value for all three axes, or a list of three.
std::array<Entry, 3> per_axis(const Entry& entry);
/// Reads a number, and throws InputError if it is below `least`. An absent entry gives `otherwise`.
double number_at_least(const Entry& entry, double least, double otherwise);
/// Formats a number so that the expression language reads it back exactly.
std::string literal(double value);

}  // namespace onepass::solver
