// What the harness and a worker say to each other. Each tag is followed by the items in its comment.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/backend.h"

namespace ulpbench {

/// The program's first argument when it is a worker. The back end's name, or a plugin's absolute path, and
/// any
/// --isa cap follow.
constexpr std::string_view kWorkerCommand = "--worker";
constexpr int kWorkerSocket = 3;

enum class Request : uint8_t {
  load,        ///< The problem as text, and the codes of each tensor that it reads. There is no reply.
  check,       ///< A Placement. Prepares and runs once; replies `outputs`.
  sample,      ///< A duration in ns. The first one after a load prepares. Replies `sample`.
  collect,     ///< Replies `outputs` for the kernel that was sampled.
  sweep,       ///< The first and last Code for the input to count through. The first one prepares. Replies
               ///< `outputs`.
  transcribe,  ///< Replies `transcript`.
};

enum class Reply : uint8_t {
  ready,  ///< At start: the library, its version, instruction set and file as text; the thread count; a count
          ///< of declared layers, and each as text.
  prepared,  ///< The implementation as text, and the ns that preparing took. Another reply follows.
  outputs,   ///< The implementation as text; whether there is Damage, and if so its two parts; each output's
             ///< codes.
  sample,    ///< A Sample.
  transcript,   ///< Whether there is a Transcript, and if so its parts as text.
  unsupported,  ///< The reason as text.
  error,        ///< The exception as text.
  guard_hit,    ///< Where, as text. The worker then dies of its signal.
};

inline constexpr std::array kTranscriptParts = {&Transcript::include,      &Transcript::link,
                                                &Transcript::declarations, &Transcript::set_up,
                                                &Transcript::statements,   &Transcript::command};

}  // namespace ulpbench
