#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "onepass/version.hpp"

namespace {

namespace tool = onepass::detail::tool;

int run(int argc, char** argv) {
  CLI::App app("Inspects the series files of onepass: finished, running or killed.", "onepass");
  app.set_version_flag("--version", fmt::format("onepass {}", onepass::version));
  app.require_subcommand(1);
  app.footer("Example:\n  onepass show heat.h5");

  std::string file;
  std::string other;
  tool::Names names;
  std::optional<double> tolerance;
  bool entry_by_entry = false;
  int status = 0;
  const auto command = [&](const char* name, const char* purpose, const char* example) {
    return app.add_subcommand(name, purpose)
        ->footer(fmt::format("Example:\n  onepass {}", example));
  };
  const auto over_names = [&](CLI::App* sub, auto action) {
    sub->add_option("FILE", file, "A series")->required();
    sub->add_option("NAME", names, "Diagnostics; by default all");
    sub->callback([&, action] { action(file, names); });
  };

  over_names(command("show", "Print first, last, least and greatest values, with sparklines",
                     "show heat.h5 error"),
             tool::show);
  over_names(
      command("follow", "Print rows as they arrive, until the run ends", "follow heat.h5 error"),
      tool::follow);
  CLI::App* csv =
      command("csv", "Print rows as CSV, at full precision", "csv heat.h5 error > error.csv");
  csv->add_flag("--long", entry_by_entry, "Print a line for each entry, with its coordinates");
  over_names(csv, [&](const std::string& series, const tool::Names& chosen) {
    return entry_by_entry ? tool::long_csv(series, chosen) : tool::csv(series, chosen);
  });

  CLI::App* diff = command("diff", "Exit with 0 if two series have the same bits, and else with 1",
                           "diff cpu.h5 gpu.h5 --tolerance 1e-12");
  diff->add_option("A", file, "A series")->required();
  diff->add_option("B", other, "Another")->required();
  diff->add_option("--tolerance", tolerance, "Allow |a - b| up to this times max(1, |a|, |b|)")
      ->check(CLI::NonNegativeNumber.description(""));
  diff->callback([&] { status = tool::diff(file, other, tolerance) ? 0 : 1; });

  CLI::App* plot = command("plot", "Draw one panel for each diagnostic, with runs overlaid",
                           "plot coarse.h5 fine.h5 error -o error.png --log");
  plot->add_option("FILE_OR_NAME", names, "Series, then diagnostics; by default all")->required();
  plot->add_option("-o,--output", other, "The picture: .png, .svg or .pdf")->required();
  std::vector<double> times;
  tool::Names places;
  plot->add_option("--times", times, "Draw arrays in the rows nearest these times, as in 0,2.5,10")
      ->delimiter(',')
      ->allow_extra_args(false);
  plot->add_option("--at", places, "Draw arrays at the entry nearest a coordinate, as in y=0.5")
      ->delimiter(',')
      ->allow_extra_args(false);
  bool logarithmic = false;
  bool linear = false;
  bool over_time = false;
  plot->add_flag("--over-time", over_time,
                 "Draw profiles, PDFs and spectra as heat maps over time");
  CLI::Option* log = plot->add_flag("--log", logarithmic, "Use logarithmic axes and colours");
  plot->add_flag("--linear", linear, "Use linear ones, even for spectra")->excludes(log);
  plot->callback([&] {
    tool::Names options{"--output=" + other};
    for (const double time : times) options.push_back(fmt::format("--times={}", time));
    for (const std::string& place : places) options.push_back("--at=" + place);
    if (logarithmic || linear) options.emplace_back(linear ? "--no-log" : "--log");
    if (over_time) options.emplace_back("--over-time");
    tool::plot(names, options);
  });

  std::string diagnostic;
  std::string backend = "cpu";
  double threshold = 0;
  CLI::App* trends = command("trends", "Print a diagnostic's swings as CSV, at full precision",
                             "trends run.h5 energy --threshold 0.01");
  trends->add_option("FILE", file, "A series")->required();
  trends->add_option("NAME", diagnostic, "A diagnostic with one value a row")->required();
  trends->add_option("--threshold", threshold, "The least move back that ends a trend")->required();
  trends->add_option("--over", other, "Use the ratio of NAME to this diagnostic");
  trends->add_option("--backend", backend, "Where to search; the results are the same")
      ->check(CLI::IsMember({"cpu", "cuda"}))
      ->capture_default_str();
  trends->callback([&] {
    const auto divisor = trends->count("--over") > 0 ? std::optional(other) : std::nullopt;
    tool::trends(file, diagnostic, divisor, threshold, backend == "cuda");
  });

  CLI::App* repair = command("repair", "Make a killed run's series open in plain h5py and xarray",
                             "repair heat.h5");
  repair->add_option("FILE", file, "A series")->required();
  repair->callback([&] { tool::repair(file); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (std::fflush(stdout) != 0) onepass::detail::throw_errno();
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  H5dont_atexit();
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "onepass: %s\n", error.what());
    return dynamic_cast<const onepass::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
