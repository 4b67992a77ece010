#include "harness/report/page.h"

#include <nlohmann/json.hpp>

#include "harness/results/results_reader.h"
#include "harness/support/files.h"
#include "report_assets.h"

namespace ulpbench {
namespace {

/// The file as this release would write it, so that the page can rely on its shape; with its sweeps.
Json run_for_page(const std::filesystem::path& file) {
  const Document document = Document::from_file(file);
  Json run = Json::parse(results_json(read_results(document.root())));
  run["file"] = shown_path(file);
  for (size_t i = 0; i < run["results"].size(); ++i) {
    Json& row = run["results"][i];
    if (const auto sweep = document.root().at("results").item(i).find("sweep")) {
      for (const Node& binade : sweep->at("binades").items())
        static_cast<void>(binade.at("exponent").integer());
      for (const Node& bin : sweep->at("histogram").items())
        row["accuracy"]["histogram"].push_back(bin.at("inputs").integer());
      row["sweep"] = sweep->json();
    }
    if (!row.contains("timing")) continue;
    for (const char* key : {"samples_ns", "iterations", "cpu_ns", "calibration_ns", "traffic_ns", "passes"})
      row["timing"].erase(key);
  }
  return run;
}

}  // namespace

std::string report_page(const std::vector<std::filesystem::path>& files) {
  Json data = {{"ulp_bins", kUlpBins}, {"runs", Json::array()}};
  for (const std::filesystem::path& file : files)
    data["runs"].push_back(within(shown_path(file), [&] { return run_for_page(file); }));
  // With no < in it, nothing in the data can end its element.
  std::string escaped;
  for (const char c : json_text(data)) c == '<' ? escaped += "\\u003c" : escaped += c;
  return fmt::format(R"code(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>ulpbench report</title>
<style>{}</style>
<body>
<noscript>This report is drawn by its own JavaScript.</noscript>
<script id="data" type="application/json">{}</script>
<script>{}</script>
</body>
</html>
)code",
                     kReportStyle, escaped, kReportScript);
}

}  // namespace ulpbench
