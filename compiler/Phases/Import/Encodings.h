// How other writers encode attributes and types in bytecode. Each decoder is given the code that
// starts an entry, and returns null after a failure. VHLO entries decode straight to builtin and
// StableHLO ones.
#pragma once

#include "Phases/Import/Decoder.h"

namespace tenon {

mlir::Attribute decodeBuiltinAttribute(Decoder &in, uint64_t code);
mlir::Type decodeBuiltinType(Decoder &in, uint64_t code);

/// The entries that VHLO lays out as the builtin and quant dialects do.
mlir::Attribute decodeDenseElements(Decoder &in);
mlir::Attribute decodeDictionary(Decoder &in);
mlir::Attribute decodeScalar(Decoder &in);
mlir::Type decodeTensorType(Decoder &in, mlir::Attribute encoding);
mlir::Type decodeQuantizedType(Decoder &in, bool perAxis);

mlir::Type decodeQuantType(Decoder &in, uint64_t code);

mlir::Attribute decodeVhloAttribute(Decoder &in, uint64_t code);
mlir::Type decodeVhloType(Decoder &in, uint64_t code);

mlir::Attribute decodeStablehloAttribute(Decoder &in, uint64_t code);
mlir::Type decodeStablehloType(Decoder &in, uint64_t code);

mlir::Attribute decodeChloAttribute(Decoder &in, uint64_t code);
mlir::Attribute decodeSdyAttribute(Decoder &in, uint64_t code);

/// The entries that VHLO lays out as StableHLO does, by their codes in StableHLO.
enum StablehloCode : uint64_t {
  kComparisonDirection = 2,
  kComparisonType = 3,
  kFftType = 6,
  kPrecision = 8,
  kRngAlgorithm = 9,
  kRngDistribution = 10,
  kTranspose = 12,
  kTypeExtensions = 13,
  kOutputOperandAlias = 14,
  kResultAccuracyMode = 16,
  kResultAccuracy = 17,
  kSubAxisInfo = 19,
};

} // namespace tenon
