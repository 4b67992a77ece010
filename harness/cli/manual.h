// What --help and the manual page say beyond the options themselves.
#pragma once

#include <string>
#include <string_view>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name.
class App;
}

namespace ulpbench::cli {

/// CLI11 wraps these at 80 columns, and some versions squeeze their spaces.
inline constexpr std::string_view kExamples[] = {
    "ulpbench run smoke",
    "ulpbench run regression --no-timing --junit report.xml",
    "ulpbench run my-suite.json --backend onednn --filter 'conv*' --isa avx2",
    "ulpbench dump smoke --filter matmul --out data",
    "ulpbench check smoke --filter matmul y.npy",
    "ulpbench run onednn-faults --no-timing --save-failures bugs",
    "ulpbench shrink bugs/mul-unwritten/case.json --backend onednn --out small",
    "ulpbench fuzz --backend onednn --seconds 40 --out found",
    "ulpbench sweep tanh --backend onednn --range -1:1",
    "ulpbench import model.onnx --graph --dim batch=1 --out model.json",
    "ulpbench run model.json --plugin mine.so",
    "ulpbench compare before.json after.json",
    "ulpbench ab headline --old onednn --new openmp",
    "ulpbench report results --out report.html",
};

inline constexpr std::string_view kExitStatuses =
    "0 all is well; 1 a kernel failed or regressed, or nothing was verified; 2 the command line or a file is "
    "wrong.";

/// In roff, with every command and option that `app` takes.
std::string manual_page(const CLI::App& app);

}  // namespace ulpbench::cli
