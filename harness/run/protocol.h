// What the harness and a worker say to each other. Each tag is followed by the items in its comment.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/backend.h"

namespace ulpbench {

/// The program's first argument when it is a worker. The back end's name, or a plugin's absolute path, and
/// any --isa cap follow.
constexpr std::string_view kWorkerCommand = "--worker";
constexpr int kWorkerSocket = 3;

/// A worker's first words. `ab` talks to other builds, so raise it with any change to the messages.
constexpr uint64_t kProtocolVersion = 0x756c70'0002;
/// Its workers have no `drill`, and `ab` asks them for `check` and `collect` in its place.
constexpr uint64_t kFirstProtocolVersion = 0x756c70'0001;

/// An output of an earlier problem in a chain.
struct StepOutput {
  size_t step;
  size_t output;
};

enum class Request : uint8_t {
  clear,   ///< Empties the chain. There is no reply.
  append,  ///< As text, a second back end or nothing, and the problem. For each tensor that it reads, whether
           ///< it is borrowed, and then a StepOutput or its codes. There is no reply.
  check,   ///< First version only: a Placement. Prepares and runs the first problem; replies `outputs`.
  choose,  ///< Prepares the first problem; replies `layouts`.
  sample,  ///< A duration in ns, and whether caches are to be cold. The first one prepares the chain. Replies
           ///< `sample`.
  profile,     ///< A count of runs, and the same flag. Replies `profile`.
  collect,     ///< First version only: the index of a step that has run. Replies `outputs`.
  sweep,       ///< The first and last Code for the input to count through. The first one prepares. Replies
               ///< `outputs`.
  transcribe,  ///< Replies `transcript`.
  measure,     ///< Replies `roofline`.
  drill,       ///< A Drill's parts. Replies `call` for each call, and then `drilled`.
};

enum class Reply : uint8_t {
  ready,  ///< At start: the library, its version, instruction set and file as text; the thread count; a count
          ///< of declared layers, and each as text.
  prepared,  ///< The implementation as text, and the ns that preparing the chain has taken. Another reply
             ///< follows.
  outputs,   ///< The implementation as text; whether there is Damage, and if so its two parts; each output's
             ///< codes.
  layouts,   ///< A count, and for each a tensor's name and its tag as text.
  sample,    ///< A Sample.
  profile,   ///< The mean ns of each step.
  transcript,   ///< Whether there is a Transcript, and if so its parts as text.
  roofline,     ///< The peak in GFLOP/s, and a list of MemoryLevel.
  unsupported,  ///< The reason as text.
  error,        ///< The exception as text.
  guard_hit,    ///< Where, as text. The worker then dies of its signal.
  call,         ///< A list of each step's Digest, and whether the outputs follow. If so, or on the real data,
                ///< `outputs` for each step follows, with or without its codes.
  drilled,      ///< The FloatState that the kernels left. They have ended.
};

inline constexpr std::array kTranscriptParts = {&Transcript::include,      &Transcript::link,
                                                &Transcript::declarations, &Transcript::set_up,
                                                &Transcript::statements,   &Transcript::command};

}  // namespace ulpbench
