#include "io/yaml/points.hpp"

#include <algorithm>

namespace onepass::detail {
namespace {

std::vector<Entry> two_items(const Entry& entry, const char* example) {
  std::vector<Entry> items = entry.items();
  if (items.size() != 2) entry.fail(std::string("expected one for each edge, as in ") + example);
  return items;
}

}  // namespace

Points points_of(const Entry& entry) {
  entry.allow_only({"at", "line", "plane", "sphere", "order"});
  const Entry at = entry["at"];
  const Entry line = entry["line"];
  const Entry plane = entry["plane"];
  const Entry sphere = entry["sphere"];
  if (std::ranges::count_if(std::array{at, line, plane, sphere}, &Entry::operator bool) != 1)
    entry.fail("give one of at, line, plane and sphere");

  Points points{.origin = entry.origin()};
  if (const Entry order = entry["order"]) points.order = order.choice({"2", "4"}) == 0 ? 2 : 4;
  if (at) {
    Points::List list;
    for (const Entry& point : at.items()) {
      if (!point.is_list()) at.fail("expected a list of points, as in [[0.1, 0.2, 0.3]]");
      list.at.push_back(point.expression());
    }
    points.shape = std::move(list);
  } else if (line) {
    line.allow_only({"from", "to", "count"});
    points.shape =
        Points::Line{line["from"].expression(), line["to"].expression(), line["count"].integer(2)};
  } else if (plane) {
    plane.allow_only({"origin", "edges", "count"});
    const std::vector<Entry> edges = two_items(plane["edges"], "[[1, 0, 0], [0, 1, 0]]");
    const std::vector<Entry> count = two_items(plane["count"], "[64, 32]");
    points.shape = Points::Plane{plane["origin"].expression(),
                                 {edges[0].expression(), edges[1].expression()},
                                 {count[0].integer(1), count[1].integer(1)}};
  } else {
    sphere.allow_only({"centre", "radius", "count"});
    points.shape = Points::Sphere{sphere["centre"].expression(), sphere["radius"].expression(),
                                  sphere["count"].integer(1)};
  }
  return points;
}

}  // namespace onepass::detail
