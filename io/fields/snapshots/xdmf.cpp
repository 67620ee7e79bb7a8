#include "io/fields/snapshots/xdmf.hpp"

#include <fmt/core.h>

namespace onepass::detail::io {
namespace {

std::string replaced(const std::string& text, const std::string& from, const std::string& to) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(from, done)) != std::string::npos;
       done = at + from.size()) {
    result.append(text, done, at - done).append(to);
  }
  return result.append(text, done);
}

std::string in_xml(const std::string& text) {
  return replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

}  // namespace

std::string xdmf_list(const SnapshotNames& names, const Index3& cells, const std::string& run_id,
                      std::span<const SnapshotContents> snapshots) {
  std::string text = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<Xdmf Version="2.0">
<Domain>
<Information Name="run_id" Value="{}"/>
<Grid Name="snapshots" GridType="Collection" CollectionType="Temporal">
)",
                                 run_id);
  for (const SnapshotContents& snapshot : snapshots) {
    const std::string file = in_xml(names.of_step(snapshot.step).filename());
    const auto data = [&](const std::string& dataset, const std::string& shape, bool single) {
      return fmt::format(
          R"(      <DataItem Format="HDF" NumberType="Float" Precision="{}" Dimensions="{}">{}:/{}</DataItem>)"
          "\n",
          single ? 4 : 8, shape, file, dataset);
    };
    text += fmt::format(R"(  <Grid Name="cells" GridType="Uniform">
    <Time Value="{}"/>
    <Topology TopologyType="3DRectMesh" Dimensions="{} {} {}"/>
    <Geometry GeometryType="VXVYVZ">
)",
                        snapshot.time, cells[2] + 1, cells[1] + 1, cells[0] + 1);
    for (int axis = 0; axis < 3; ++axis)
      text += data(fmt::format("{}_faces", "xyz"[axis]), std::to_string(cells[axis] + 1), false);
    text += "    </Geometry>\n";
    for (const std::string& field : snapshot.fields) {
      text += fmt::format(
          "    <Attribute Name=\"{}\" AttributeType=\"Scalar\" Center=\"Cell\">\n{}    "
          "</Attribute>\n",
          field,
          data(field, fmt::format("{} {} {}", cells[2], cells[1], cells[0]),
               snapshot.single_precision));
    }
    text += "  </Grid>\n";
  }
  return text + "</Grid>\n</Domain>\n</Xdmf>\n";
}

std::string xdmf_renamed(const std::string& list, const SnapshotNames& from,
                         const SnapshotNames& to) {
  return replaced(list, ">" + in_xml(from.stem) + "_", ">" + in_xml(to.stem) + "_");
}

}  // namespace onepass::detail::io
