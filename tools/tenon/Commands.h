#pragma once

#include "tenon/Build.h"

namespace tenon::cli {

/// What the command line asks for.
struct Request {
  std::string model;
  /// Instead of that, for `compile`: each is `[NAME=]MODEL`.
  std::vector<std::string> models;
  std::vector<std::string> inputs;
  std::string output;
  std::string trace;
  /// The paths of `compile.rules`.
  std::vector<std::string> rules;
  CompileOptions compile;
  BuildOptions build;
  CallOptions call;
  std::optional<double> tolerance;
  bool json = false;
  /// For `profile`.
  bool dynamic = false;
};

llvm::Error runCommand(const Request &request);
llvm::Error compileCommand(const Request &request);
llvm::Error benchCommand(const Request &request);
llvm::Error profileCommand(const Request &request);
llvm::Error inspectCommand(const Request &request);
llvm::Error verifyCommand(const Request &request);

} // namespace tenon::cli
