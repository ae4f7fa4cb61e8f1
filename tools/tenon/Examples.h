#pragma once

#include <map>
#include <string>

namespace tenon::cli {

/// The end of each command's --help, by its name. The tests run every line that starts with tenon.
inline const std::map<std::string, std::string> kExamples = {
    {"tenon", R"(Examples:
  tenon run model.mlir --input x.npy --input w.npy
  tenon compile model.mlir -o model.so
  tenon bench model.so

Each command has more: tenon COMMAND --help)"},
    {"run", R"(Examples:
  # Print the results for a matrix of four values and one filled with 10
  tenon run model.mlir --input 2x2xf32=1,2,3,4 --input 2x2xf32=10
  # Read and write NumPy's files
  tenon run model.mlir --input x.npy --input w.npy -o y.npy)"},
    {"compile", R"(Examples:
  # Write model.so and model.h, for this machine's CPU
  tenon compile model.mlir -o model.so
  # For any CPU with AVX2
  tenon compile model.mlir -o model.so --cpu x86-64-v3
  # A static library with two functions, and its weights in both.weights
  tenon compile first=model.mlir second=model.mlir -o both.a --side-file)"},
    {"bench", R"(Examples:
  # Time a call on random inputs and one thread
  tenon bench model.mlir --threads 1
  # Time the compiler too, and give the inputs
  tenon bench model.mlir --no-cache --input x.npy --input w.npy)"},
    {"profile", R"(Examples:
  # List the kernels by their share of the time, and write a trace for Perfetto
  tenon profile model.mlir --trace trace.json
  # The same numbers, for a script
  tenon profile model.mlir --json)"},
    {"inspect", R"(Examples:
  # See what a model takes and gives, and who handles its composites and custom calls
  tenon inspect model.mlir
  # Keep the program after each phase, and its assembly
  tenon inspect model.mlir --dump phases)"},
    {"verify", R"(Examples:
  # On random inputs
  tenon verify model.mlir
  # On your own, with a tolerance of your own
  tenon verify model.mlir --input x.npy --input w.npy --tolerance 1e-3)"},
};

} // namespace tenon::cli
