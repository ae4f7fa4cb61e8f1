// The vocabulary in which verifiers state the specification's constraints.
#pragma once

#include "Dialect/StableHLO/Tensors.h"

#include "llvm/Support/raw_ostream.h"

namespace tenon::stablehlo {

/// An op's result types, or a failure that has been reported.
class [[nodiscard]] Inferred {
public:
  using Types = llvm::SmallVector<mlir::Type>;

  Inferred(mlir::LogicalResult) {}
  Inferred(mlir::Type type) : types(Types{type}) {}
  Inferred(Types types) : types(std::move(types)) {}

  explicit operator bool() const { return types.has_value(); }
  const Types &operator*() const { return *types; }

  mlir::LogicalResult appendTo(llvm::SmallVectorImpl<mlir::Type> &results) const {
    if (types)
      results.append(*types);
    return mlir::success(types.has_value());
  }

private:
  std::optional<Types> types;
};

/// Each test returns whether it holds, and if not reports what was expected and what was found.
/// Joined by `&&`, a test may rely on those before it, and an op gets one message.
class Checker {
public:
  Checker(mlir::MLIRContext *context, std::optional<mlir::Location> location, llvm::StringRef op)
      : context(context), location(location), op(op) {}
  explicit Checker(mlir::Operation *op)
      : Checker(op->getContext(), op->getLoc(), op->getName().getStringRef()) {}

  mlir::MLIRContext *getContext() const { return context; }

  /// Reports "'op' op expects <parts>".
  template <typename... Parts>
  mlir::LogicalResult expects(const Parts &...parts) const {
    std::string message;
    llvm::raw_string_ostream out(message);
    (write(out, parts), ...);
    return report(message);
  }

  template <typename... Parts>
  bool that(bool holds, const Parts &...parts) const {
    return holds || mlir::succeeded(expects(parts...));
  }

  using What = const llvm::Twine &;

  bool count(What what, int64_t found, int64_t expected) const;
  bool some(What what, size_t found) const;
  bool atLeast(What what, Dims values, int64_t least) const;
  /// A dimension of a tensor of this rank.
  bool dimension(What what, int64_t dimension, int64_t rank) const;
  /// Distinct dimensions of a tensor of this rank.
  bool dimensions(What what, Dims dimensions, int64_t rank) const;
  bool sorted(What what, Dims values) const;
  bool extent(What what, int64_t found, int64_t expected) const;
  bool divisible(What what, int64_t extent, int64_t divisor) const;
  bool shape(What what, Dims found, Dims expected) const;
  /// One size for each dimension, and none beyond its extent.
  bool fits(What what, Dims sizes, Dims extents) const;
  /// The tensor's extents are static, or stated by its encoding.
  bool knownExtents(What what, mlir::RankedTensorType type) const;
  /// Takes tensor types or element types.
  bool element(What what, mlir::Type found, mlir::Type expected, Match match = Match::Exact) const;
  bool type(What what, mlir::Type found, mlir::Type expected, Match match = Match::Exact) const;
  bool types(What what, mlir::TypeRange found, mlir::TypeRange expected) const;
  /// The region's one block takes `arguments` and ends by returning `results`.
  bool signature(What what, mlir::Region &region, mlir::TypeRange arguments,
                 mlir::TypeRange results) const;

private:
  static void write(llvm::raw_ostream &out, Dims values);
  static void write(llvm::raw_ostream &out, mlir::TypeRange types);
  template <typename Part>
    requires(!std::is_same_v<Part, Shape>)
  static void write(llvm::raw_ostream &out, const Part &part) {
    out << part;
  }

  mlir::LogicalResult report(llvm::StringRef message) const;

  mlir::MLIRContext *context;
  std::optional<mlir::Location> location;
  llvm::StringRef op;
};

/// The most specific shape that all `values` have.
mlir::FailureOr<Shape> inferSameShape(const Checker &check, Checker::What what,
                                      mlir::ValueRange values);

/// The most specific type that all `operands` have.
Inferred inferSameType(const Checker &check, mlir::ValueRange operands);

/// Booleans in the shape of `operands`, which all have one type.
Inferred inferPredicate(const Checker &check, mlir::ValueRange operands);

/// The accumulator types of a region of type (A..., A...) -> (A...). Each has the shape of its
/// `seed`, and its element type or a wider one. An empty region, as in a builder, gives the seeds.
Inferred inferAccumulators(const Checker &check, Checker::What what, mlir::Region &region,
                           mlir::TypeRange seeds);

/// Checks the arguments of a Window, and counts its places along each dimension of `input`.
mlir::FailureOr<Shape> countWindows(const Checker &check, Dims input, Dims sizes,
                                    std::optional<Dims> strides, std::optional<Dims> baseDilations,
                                    std::optional<Dims> dilations,
                                    mlir::DenseIntElementsAttr padding);

/// The shape of `input` once padded.
mlir::FailureOr<Shape> padShape(const Checker &check, Dims input, Dims low, Dims high,
                                Dims interior);

/// The shape that a product has: its batch dimensions, then the others of `lhs`, then of `rhs`.
mlir::FailureOr<Shape> inferProductShape(const Checker &check, Dims lhs, Dims rhs, Dims lhsBatch,
                                         Dims rhsBatch, Dims lhsContracting, Dims rhsContracting);

/// The constraints that `dot_general` and `convolution` share, on precisions and quantized types.
bool checkProductElements(const Checker &check, mlir::Operation *op, mlir::ArrayAttr precisions);

/// The constraints that the static and the dynamic form of an op share.
bool checkBroadcast(const Checker &check, mlir::RankedTensorType operand,
                    mlir::RankedTensorType result, Dims dimensions);
bool checkReshape(const Checker &check, mlir::RankedTensorType operand,
                  mlir::RankedTensorType result);

} // namespace tenon::stablehlo
