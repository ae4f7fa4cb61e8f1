#include "Commands.h"
#include "Examples.h"
#include "Signals.h"

#include "Base/Library/Ranks.h"
#include "Base/Support/DeepStack.h"
#include "Base/Support/Files.h"
#include "Base/Support/Memory.h"
#include "Base/Support/Printable.h"

#include "llvm/ADT/StringExtras.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

using namespace tenon;
using namespace tenon::cli;

namespace {

enum ExitStatus { kDone = 0, kRefused = 1, kWrongCommandLine = 2 };

void addHandlerOptions(CLI::App &command, CompileOptions &options) {
  command.add_option("--plugin", options.plugins, "Load C++ handlers from a plug-in")
      ->allow_extra_args(false)
      ->type_name("LIB.so");
  auto addKernels = [&](const std::vector<std::string> &texts) {
    for (const std::string &text : texts) {
      llvm::Expected<NativeKernelSpec> spec = NativeKernelSpec::parse(text);
      if (!spec)
        throw CLI::ValidationError("--kernel", toString(spec.takeError()));
      options.kernels.push_back(std::move(*spec));
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--kernel", addKernels, "Call an XLA FFI handler for a custom call or a composite")
      ->allow_extra_args(false)
      ->type_name("NAME[@VERSION]=LIB.so:SYMBOL");
}

CLI::App &addCommand(CLI::App &app, const char *name, const char *summary, Request &request) {
  CLI::App &command = *app.add_subcommand(name, summary);
  command.footer(kExamples.at(name));
  CLI::Option *model =
      name == std::string_view("compile")
          ? command.add_option("MODEL", request.models,
                               "StableHLO text or bytecode, or a serialized jax.export. Each is a "
                               "function of the library, which NAME=MODEL names")
          : command.add_option(
                "MODEL", request.model,
                "StableHLO text or bytecode, a serialized jax.export, or a compiled .so");
  model->required()->type_name("");
  command
      .add_option("--function", request.compile.function,
                  "The function of the model or library to use (main)")
      ->type_name("NAME");
  command
      .add_option("--platform-index", request.compile.platformIndex,
                  "The CPU's position among the platforms of an export that does not name them")
      ->check(CLI::Range(0, INT32_MAX).description(""))
      ->type_name("N");
  command
      .add_option_function<std::string>(
          "-O", [&](const std::string &) { request.compile.optimize = false; },
          "Make plain, unfused, scalar code")
      ->check(CLI::IsMember({"0"}).description(""))
      ->type_name("0");
  command.add_flag("--inexact-convolutions", request.compile.inexactConvolutions,
                   "Allow faster 3x3 convolutions that round more and spread NaNs and outliers");
  command.add_option("--cpu", request.compile.cpu, "LLVM's name for the CPU (this one)")
      ->type_name("NAME");
  command
      .add_option("--target", request.compile.target,
                  "The system to compile for, such as aarch64-linux-gnu (this one)")
      ->type_name("TRIPLE");
  command.add_option("--dump", request.compile.dumpFolder, "Write the program after each phase")
      ->type_name("DIR");
  command.add_option("--rules", request.rules, "Run a Transform script on the program")
      ->allow_extra_args(false)
      ->type_name("FILE.mlir");
  command.add_flag("--trust-rules", request.compile.trustRules,
                   "Let the rules use ops that nothing checks, as if they were native code");
  command
      .add_option("--bind", request.compile.weightFiles,
                  "Fix the arguments that a .safetensors or .npz file names")
      ->allow_extra_args(false)
      ->type_name("FILE");
  addHandlerOptions(command, request.compile);
  return command;
}

void addThreadsOption(CLI::App &command, Request &request) {
  command.add_option("--threads", request.call.threads, "The most threads to use (all)")
      ->check(CLI::Range(1, TENON_MAX_THREADS).description(""))
      ->type_name("N");
}

void addCacheOption(CLI::App &command, Request &request) {
  command.add_flag_callback(
      "--no-cache", [&] { request.compile.cache = false; },
      "Neither read nor fill the cache of compiled libraries");
}

void addInputOption(CLI::App &command, Request &request) {
  command.add_option("--input", request.inputs, "A .npy or .npz file, or like 2x2xf32=1,2,3,4")
      ->allow_extra_args(false)
      ->type_name("ARRAY");
}

void addArrayOptions(CLI::App &command, Request &request) {
  addInputOption(command, request);
  command.add_option("-o,--output", request.output, "Write the results to a .npz or .npy file")
      ->type_name("FILE");
}

/// Returns what is wrong with it, if anything.
std::string checkTolerance(const std::string &text) {
  double value = 0;
  if (llvm::to_float(text, value) && !text.empty() && std::isfinite(value) && value >= 0)
    return "";
  return "expected a number of 0 or more, such as 0.01 or 1e-4, found '" + makePrintable(text) +
         "'";
}

std::string describeMistake(const CLI::App *app, const CLI::Error &error) {
  if (!app->get_subcommands().empty() || error.get_name() != "RequiredError")
    return CLI::FailureMessage::simple(app, error);
  std::vector<std::string> names;
  for (const CLI::App *command : app->get_subcommands(nullptr))
    names.push_back(command->get_name());
  return CLI::FailureMessage::simple(
      app, CLI::Error(error.get_name(), error.what() + (": one of " + llvm::join(names, ", "))));
}

llvm::Error readRules(Request &request) {
  for (const std::string &path : request.rules) {
    llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> file = readFile(path);
    if (!file)
      return file.takeError();
    request.compile.rules.push_back(
        {(*file)->getBufferIdentifier().str(), (*file)->getBuffer().str()});
  }
  return llvm::Error::success();
}

} // namespace

int main(int argc, char **argv) {
  CLI::App app("Tenon compiles StableHLO programs to native code and runs them.", "tenon");
  app.set_version_flag("--version", "tenon " TENON_VERSION);
  app.require_subcommand(1);
  app.failure_message(describeMistake);
  app.footer(kExamples.at("tenon"));

  Request request;
  CLI::App &run = addCommand(app, "run", "Run a model and print or save its results", request);
  CLI::App &compile = addCommand(app, "compile", "Write a native library and its header", request);
  CLI::App &bench =
      addCommand(app, "bench", "Time a model, on random inputs unless given", request);
  CLI::App &profile =
      addCommand(app, "profile", "Time each kernel, on random inputs unless given", request);
  CLI::App &inspect = addCommand(
      app, "inspect", "Show the signature, kernels, memory and who handles each named op", request);
  CLI::App &verify = addCommand(
      app, "verify", "Compare optimised and plugged-in code with the plain decomposition", request);
  for (CLI::App *command : {&run, &bench, &profile, &inspect, &verify})
    addThreadsOption(*command, request);
  for (CLI::App *command : {&run, &compile, &bench})
    addCacheOption(*command, request);
  for (CLI::App *command : {&profile, &inspect, &verify})
    command->add_flag("--json", request.json, "Print the report as JSON");
  addInputOption(inspect, request);
  addInputOption(verify, request);
  verify.add_option("--tolerance", request.tolerance, "The largest relative error to accept")
      ->check(checkTolerance)
      ->type_name("ERROR");
  addArrayOptions(run, request);
  addArrayOptions(bench, request);
  addArrayOptions(profile, request);
  profile.add_option("--trace", request.trace, "Write one call's launches as JSON, for Perfetto")
      ->type_name("FILE");
  profile.add_flag("--dynamic", request.dynamic,
                   "Time the library for any sizes, as `compile` writes it, on the inputs");
  compile.add_option("-o,--output", request.output, "The library to write: model.so, or model.a")
      ->required()
      ->type_name("FILE");
  compile.add_flag("--side-file", request.build.sideFile,
                   "Keep the weights in a .weights file, which the library reads");
  compile
      .add_option("--soname", request.build.soname,
                  "What a program that links it looks for ($ORIGIN/model.so, or libmodel.so)")
      ->type_name("NAME");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? kDone : kWrongCommandLine;
  }

  DispatchReport report;
  request.compile.report = &report;
  auto *command = run       ? runCommand
                  : compile ? compileCommand
                  : profile ? profileCommand
                  : inspect ? inspectCommand
                  : verify  ? verifyCommand
                            : benchCommand;
  ProgressLine &progress = endCleanlyOnSignals();
  request.compile.onProgress = [&](llvm::StringRef phase) { return progress.show(phase), true; };
  capMemoryOnDeepStack();
  llvm::Error error = llvm::createStringError("out of memory");
  (void)runWithinMemory([&] {
    llvm::Error unready = readRules(request);
    if (!unready && (run || bench) && isUnderMpirun())
      unready = joinRanks(request.call);
    llvm::consumeError(std::exchange(error, unready ? std::move(unready) : command(request)));
  });
  progress.close();
  llvm::outs().flush();
  for (const std::string &remark : report.remarks)
    llvm::errs() << makePrintable(remark, /*keep=*/"\n") << "\n";
  for (const Warning &warning : report.warnings)
    llvm::errs() << "warning: " << makePrintable(warning.text) << "\n";
  if (!error && llvm::outs().has_error())
    error = llvm::createStringError("cannot print: " + llvm::outs().error().message());
  llvm::outs().clear_error();
  if (error) {
    // One write, so that the lines of several ranks do not mix.
    std::string rank =
        request.call.transport ? "rank " + std::to_string(getRank(request.call)) + ": " : "";
    llvm::errs() << "error: " + rank + makePrintable(toString(std::move(error)), /*keep=*/"\n") +
                        "\n";
    return kRefused;
  }
  return kDone;
}
