#include "io/fields/snapshots/xdmf.hpp"

#include <fmt/core.h>

#include <map>

#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

constexpr const char* xdmf_start = R"(<?xml version="1.0" encoding="UTF-8"?>
<Xdmf Version="2.0">
<Domain>
)";
constexpr const char* xdmf_end = "</Grid>\n</Domain>\n</Xdmf>\n";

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

std::string in_uri(const std::string& text) {
  std::string result;
  for (const char c : text) {
    result += continues_name(c) || c == '.' || c == '-'
                  ? std::string(1, c)
                  : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return result;
}

std::string time_element(const SnapshotContents& snapshot) {
  return fmt::format("    <Time Value=\"{}\"/>\n", snapshot.time);
}

/// Some readers merge the collections, so each box also says its level.
std::string level_element(std::int64_t level) {
  return fmt::format(
      R"(    <Attribute Name="level" Center="Grid"><DataItem Format="XML" NumberType="Int" Dimensions="1">{}</DataItem></Attribute>)"
      "\n",
      level);
}

/// A box whose faces and fields are the datasets in `group`, which ends with a slash.
std::string rectilinear_grid(const std::string& name, const std::string& elements,
                             const std::string& group, const Index3& cells,
                             const SnapshotContents& snapshot) {
  const auto data = [&](const std::string& dataset, const std::string& shape, bool single) {
    return fmt::format(
        R"(      <DataItem Format="HDF" NumberType="Float" Precision="{}" Dimensions="{}">{}{}</DataItem>)"
        "\n",
        single ? 4 : 8, shape, group, dataset);
  };
  std::string text = fmt::format(R"(  <Grid Name="{}" GridType="Uniform">
{}    <Topology TopologyType="3DRectMesh" Dimensions="{} {} {}"/>
    <Geometry GeometryType="VXVYVZ">
)",
                                 name, elements, cells[2] + 1, cells[1] + 1, cells[0] + 1);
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
  return text + "  </Grid>\n";
}

std::string root_of(const SnapshotNames& names, const SnapshotContents& snapshot) {
  return in_xml(names.of_step(snapshot.step).filename()) + ":/";
}

std::string collection_start(const std::string& name, const char* kind) {
  return fmt::format("<Grid Name=\"{}\" GridType=\"Collection\" CollectionType=\"{}\">\n", name,
                     kind);
}

}  // namespace

std::string group_of_box(const PlacedBox& box, std::size_t row) {
  return fmt::format("level_{}/box_{}", box.level, row);
}

std::string xdmf_list(const SnapshotNames& names, const Index3& cells, const std::string& run_id,
                      std::span<const SnapshotContents> snapshots) {
  std::string text = fmt::format("{}<Information Name=\"run_id\" Value=\"{}\"/>\n{}", xdmf_start,
                                 run_id, collection_start("snapshots", "Temporal"));
  for (const SnapshotContents& snapshot : snapshots) {
    if (!snapshot.refined) {
      text += rectilinear_grid("cells", time_element(snapshot), root_of(names, snapshot), cells,
                               snapshot);
      continue;
    }
    text += fmt::format(
        R"xml(  <xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{}" xpointer="xpointer(/Xdmf/Domain/Grid)"/>)xml"
        "\n",
        in_uri(names.boxes_of_step(snapshot.step).filename()));
  }
  return text + xdmf_end;
}

std::string xdmf_of_boxes(const SnapshotNames& names, const SnapshotContents& snapshot,
                          std::span<const PlacedBox> boxes) {
  const std::string root = root_of(names, snapshot);
  std::map<std::int64_t, std::string> levels;
  for (std::size_t row = 0; row < boxes.size(); ++row) {
    levels[boxes[row].level] += rectilinear_grid(
        fmt::format("box_{}", row), level_element(boxes[row].level),
        root + group_of_box(boxes[row], row) + "/", boxes[row].box.cells, snapshot);
  }
  std::string text = xdmf_start + collection_start("levels", "Spatial") + time_element(snapshot);
  for (const auto& [level, grids] : levels)
    text += collection_start(fmt::format("level_{}", level), "Spatial") + grids + "</Grid>\n";
  return text + xdmf_end;
}

std::string renamed_in_xdmf(const std::string& text, const SnapshotNames& from,
                            const SnapshotNames& to) {
  return replaced(replaced(text, ">" + in_xml(from.stem) + "_", ">" + in_xml(to.stem) + "_"),
                  "href=\"" + in_uri(from.stem) + "_", "href=\"" + in_uri(to.stem) + "_");
}

}  // namespace onepass::detail::io
