#include "harness/suite/origin.h"

#include "harness/support/files.h"
#include "harness/support/json_node.h"

namespace ulpbench {

std::optional<Origin> read_origin(const std::filesystem::path& case_file) {
  const std::filesystem::path file = case_file.parent_path() / kBundleFailure;
  if (case_file.filename() != kBundleCase || !std::filesystem::exists(file)) return std::nullopt;
  return within(shown_path(file), [&] {
    const Document document = Document::from_file(file);
    const Node root = document.root();
    require_known_version(root);
    require(root.at("results").size() == 1, "results: a bundle records one failure");
    const Node row = root.at("results").item(0);
    Origin origin{.cpu = root.at("machine").at("cpu").text(),
                  .architecture = root.at("machine").at("architecture").text(),
                  .program_version = root.at("software").at("ulpbench").text(),
                  .backend = row.at("backend").text(),
                  .implementation = row.at("implementation").text(),
                  .status = static_cast<Status>(
                      row.at("status").choice("status", {kStatusNames.begin(), kStatusNames.end()})),
                  .fault = parse_fault(row.at("kind").text()),
                  .message = row.at("message").text()};
    if (const auto backend = root.at("software").at("backends").find(origin.backend)) {
      origin.library_version = backend->at("version").text();
      origin.isa = backend->at("isa").text();
      origin.threads = static_cast<int>(backend->at("threads").integer());
    }
    return origin;
  });
}

}  // namespace ulpbench
