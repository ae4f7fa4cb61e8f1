// Who handled each composite and custom call of a program, why others did not, and what the rules
// matched.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// Someone who can take a named op.
struct Claimant {
  enum class Kind {
    /// An entry of `CompileOptions::registry`.
    Handler,
    Plugin,
    Kernel,
    Shipped,
    /// The compiler itself, as for `shape_assertion`.
    Builtin,
    Decomposition,
  };

  Kind kind;
  /// The plug-in's path, the kernel's file and symbol, or the decomposition's name.
  std::string detail;

  /// For example "plug-in libgelu.so" or "decomposition @gelu".
  std::string str() const;
};

struct NamedOp {
  struct Decline {
    Claimant claimant;
    std::string reason;
  };

  std::string name;
  /// A composite's version. None for a custom call.
  std::optional<int32_t> version;
  /// As in messages, on one line.
  std::string location;
  /// In the order in which they were asked.
  std::vector<Decline> declines;
  /// None for a custom call that nobody took, which is an error unless it is dead.
  std::optional<Claimant> handledBy;
};

/// An op of a rules file that searches the program, or a matcher of `transform.foreach_match`.
struct Rule {
  struct Match {
    /// For example "stablehlo.dot_general".
    std::string op;
    std::string location;
  };

  /// The op's name, or the matcher's with its `@`.
  std::string name;
  std::string location;
  std::vector<Match> matches;
};

/// An argument that has left the signature.
struct BoundArgument {
  /// Such as "weights.a.0" or "argument 2".
  std::string name;
  std::string type;
  /// Such as "'a.0' of model.safetensors". Empty for an unused argument, which needs none.
  std::string tensor;
};

struct Warning {
  enum class Kind {
    /// A rule matched nothing.
    IdleRule,
    /// No op has the name of a kernel.
    IdleKernel,
    /// The cache is set up wrongly.
    UnusableCache,
    Other,
  };

  Kind kind;
  /// One line, to show to the user.
  std::string text;
};

struct DispatchReport {
  /// In the order in which they were offered. Has the ops that handlers created, and none that only
  /// the decomposition of a claimed composite would reach.
  std::vector<NamedOp> ops;
  /// Those that ran, in the order of their files.
  std::vector<Rule> rules;
  /// To show to the user as they are: the remarks of the rules.
  std::vector<std::string> remarks;
  std::vector<Warning> warnings;
  /// Whether the library, and with it this report, came from the cache.
  bool isCached = false;
  std::vector<BoundArgument> bound;
};

} // namespace tenon
