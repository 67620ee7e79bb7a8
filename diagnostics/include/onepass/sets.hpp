#pragma once
// A set is a table that any reduction can run over, as in sum(w*uz, of=electrons). It holds either
// particles that the host owns, or points at which the grid is to be read.

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "onepass/column_view.hpp"
#include "onepass/expression.hpp"

namespace onepass {

/// Describes a set of particles. The columns `x`, `y` and `z` place them in the grid, and `id`
/// tells them apart. A set needs none of those until a diagnostic does.
struct Particles {
  struct Column {
    std::string name;
    ColumnType type = ColumnType::float64;
  };

  std::vector<Column> columns;
  Memory memory = Memory::host;
  /// If it is not empty, the condition for a row to hold a particle, such as "id > 0". Other rows
  /// count for nothing, whatever their values.
  Expression where = {};
  int order = 2;  ///< Fields are interpolated linearly or, with 4, by cubics.
};

/// Describes a set of points. A position or an edge is a vector such as "[0.5, 0.1*t, 0]", which
/// may use constants, parameters and the clock. It may leave out last axes that have one cell.
struct Points {
  struct List {
    std::vector<Expression> at;
  };
  /// Equally spaced, with both ends.
  struct Line {
    Expression from;
    Expression to;
    std::int64_t count = 0;
  };
  /// The centres of the equal patches of a parallelogram.
  struct Plane {
    Expression origin;
    std::array<Expression, 2> edges;
    std::array<std::int64_t, 2> count{};
  };
  /// At least `count` points: Gauss and Legendre's in the cosine of the angle from z, each with a
  /// ring of twice as many equal steps around z.
  struct Sphere {
    Expression centre;
    Expression radius;
    std::int64_t count = 0;
  };

  std::variant<List, Line, Plane, Sphere> shape;
  int order = 2;            ///< As for particles.
  std::string origin = {};  ///< As for an Expression.
};

}  // namespace onepass
