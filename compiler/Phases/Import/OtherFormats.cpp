// Files that users may take for a program, and the way from each to one.
#include "Base/Support/Varint.h"
#include "Phases/Import/Formats.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;
using namespace tenon;

namespace {

constexpr StringLiteral kFromTorch =
    "export the model with torch_mlir.fx.export_and_import(..., output_type=\"stablehlo\"), or "
    "with torchax";
constexpr StringLiteral kFromOnnx =
    "convert it with torch-mlir-import-onnx and lower that to StableHLO with torch-mlir-opt, or "
    "export the original model from JAX or PyTorch";
constexpr StringLiteral kFromTensorFlow =
    "take the StableHLO of a function with jit_compile=True from its "
    "experimental_get_compiler_ir(x)(stage=\"stablehlo\")";
constexpr StringLiteral kFromHlo =
    "convert it to StableHLO with XLA's `hlo-translate --hlo-to-mlir`, or have the framework "
    "write StableHLO, as jax.jit(f).lower(x).as_text() does";
constexpr StringLiteral kFromOriginal = "export the original model from JAX or PyTorch";
constexpr StringLiteral kFromWeights =
    "export the model from JAX or PyTorch, and give this file with --bind (bind= in Python)";

struct Format {
  StringLiteral name, route;
};

/// Takes the next field of a protocol buffer, if it has this number and holds bytes. Those may be
/// cut short.
std::optional<StringRef> takeField(StringRef &message, char number) {
  if (message.empty() || message.front() != (number << 3 | 2))
    return std::nullopt;
  StringRef rest = message.drop_front();
  uint64_t size = 0;
  if (!consumeVarint(rest, size))
    return std::nullopt;
  message = rest.substr(size);
  return rest.take_front(size);
}

std::optional<Format> identifyProto(StringRef content) {
  // ONNX and SavedModel start with their versions. The latter's is 1, and no ONNX file is as old.
  if (content.size() > 2 && content[0] == 0x08 && content[1] > 0 && content[1] < 64 &&
      StringRef("\x12\x1a\x22\x28\x32\x3a\x42").contains(content[2]))
    return content[1] == 1 ? Format{"a TensorFlow SavedModel", kFromTensorFlow}
                           : Format{"an ONNX model", kFromOnnx};
  // An HloModuleProto starts with two names, and so does a GraphDef's first node.
  std::optional<StringRef> first = takeField(content, 1);
  if (first && takeField(content, 2))
    return Format{"an HLO proto", kFromHlo};
  if (first && takeField(*first, 1) && takeField(*first, 2))
    return Format{"an HLO proto or a TensorFlow GraphDef", kFromHlo};
  return std::nullopt;
}

/// An archive ends with the names of its files.
Format identifyArchive(StringRef content) {
  StringRef names = content.take_back(1 << 22);
  if (names.contains("archive_format") || names.contains("serialized_exported_program"))
    return {"a .pt2 archive of torch.export",
            "read it with torch.export.load, and give that to "
            "torch_mlir.fx.export_and_import(..., output_type=\"stablehlo\")"};
  if (names.contains("data.pkl"))
    return {"a pickled PyTorch file", kFromTorch};
  if (names.contains("model.weights.h5"))
    return {"a Keras model", "run it on Keras's JAX backend, and export it with jax.export"};
  if (names.contains(".npy"))
    return {"a NumPy .npz file of arrays", kFromWeights};
  return {"a zip archive", "give the StableHLO in it"};
}

std::optional<Format> identify(StringRef content) {
  if (content.starts_with("PK\x03\x04"))
    return identifyArchive(content);
  if (content.starts_with("GGUF"))
    return Format{"a GGUF file, which has weights and no code", kFromOriginal};
  if (content.substr(4, 4) == "TFL3" && content[3] == 0)
    return Format{"a TFLite model", kFromOriginal};
  if (content.substr(4, 2) == "ET" && content[3] == 0)
    return Format{"an ExecuTorch program", kFromTorch};
  if (content.substr(4, 6) == StringRef("\0\0\0\0{\"", 6))
    return Format{"a safetensors file, which has weights and no code", kFromWeights};
  if (content.starts_with("\x93NUMPY"))
    return Format{"a NumPy array", "give it with --input, beside a program"};
  if (content.size() > 2 && content[0] == '\x80' && content[1] >= 2 && content[1] <= 5)
    return Format{"a pickle, such as PyTorch writes", kFromTorch};
  if (content.ltrim().starts_with("HloModule "))
    return Format{"HLO text", kFromHlo};
  return identifyProto(content);
}

} // namespace

std::optional<std::string> tenon::describeOtherFormat(StringRef content) {
  std::optional<Format> format = identify(content);
  if (!format)
    return std::nullopt;
  return ("this is " + format->name + "; expected StableHLO, so " + format->route).str();
}

std::string tenon::describeUnknownOp(StringRef name) {
  StringRef route =
      StringSwitch<StringRef>(name.split('.').first)
          .Cases({"torch", "torch_c"},
                 "this is torch-mlir's own dialect, so ask it for output_type=\"stablehlo\"")
          .Cases({"linalg", "tosa"}, "ask the exporter for StableHLO, as torch-mlir's "
                                     "output_type=\"stablehlo\" does")
          .Case("mhlo", "convert the program with XLA's --hlo-legalize-to-stablehlo")
          .Default("have the program's producer lower it to StableHLO");
  return ("'" + name + "' is not supported: it is an unknown operation; " + route).str();
}
