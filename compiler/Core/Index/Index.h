// Symbolic integers for positions, extents and addresses.
//
// An Index is a constant plus multiples of atoms. Whatever is not linear is an interned atom, and
// a remainder is written x - d * (x / d), so taking a position apart and putting it together again
// cancels by itself. Atoms know their ranges, which is what removes divisions and bounds checks;
// AffineExpr has no ranges, and no way to say "the element of that tensor".
#pragma once

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Value.h"

#include <deque>
#include <limits>
#include <optional>
#include <unordered_map>

namespace tenon {

struct Atom;
class IndexContext;

/// Inclusive bounds. The ends of int64_t stand for "unbounded".
struct Interval {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();
};

class Index {
public:
  struct Term {
    const Atom *atom;
    int64_t factor;
    bool operator==(const Term &) const = default;
  };

  Index(int64_t constant = 0) : constant(constant) {}
  explicit Index(const Atom *atom) : terms({{atom, 1}}) {}

  /// Terms are ordered by the age of their atoms, so outer loops come first.
  llvm::ArrayRef<Term> getTerms() const { return terms; }
  int64_t getConstantTerm() const { return constant; }
  std::optional<int64_t> getConstant() const {
    return terms.empty() ? std::optional(constant) : std::nullopt;
  }
  Interval getRange() const;

  /// The number of vector lanes across which the value varies; 1 if it is the same in all.
  int64_t getWidth() const;

  /// Whether `variable`, an Index of one atom, occurs at any depth.
  bool dependsOn(const Index &variable) const;
  /// How much this grows when `variable` grows by one, if that is a constant.
  std::optional<int64_t> getStride(const Index &variable) const;
  Index substitute(const Index &variable, const Index &replacement) const;
  /// Visits each atom, and the atoms inside it.
  void walk(llvm::function_ref<void(const Atom &)> visit) const;

  bool operator==(const Index &) const = default;
  friend Index operator+(const Index &a, const Index &b);
  friend Index operator*(const Index &a, const Index &b);
  friend Index operator-(const Index &a, const Index &b) { return a + b * -1; }
  friend llvm::hash_code hash_value(const Index &index);

private:
  int64_t constant = 0;
  llvm::SmallVector<Term, 2> terms;
};

using Indices = llvm::SmallVector<Index, 4>;

/// Divisors are positive.
Index floorDiv(const Index &dividend, const Index &divisor);
Index ceilDiv(const Index &dividend, const Index &divisor);
Index mod(const Index &dividend, const Index &divisor);
Index min(const Index &a, const Index &b);
Index max(const Index &a, const Index &b);
Index clamp(const Index &value, const Index &low, const Index &high);

/// The lanes across which any coordinate varies.
int64_t getWidth(llvm::ArrayRef<Index> index);

Index product(llvm::ArrayRef<Index> factors);
/// The row-major position of `index` in `shape`, and its inverse.
Index linearize(llvm::ArrayRef<Index> index, llvm::ArrayRef<Index> shape);
Indices delinearize(const Index &position, llvm::ArrayRef<Index> shape);
/// The index in shape `to` with the same row-major position as `index` has in shape `from`.
Indices reshapeIndex(llvm::ArrayRef<Index> index, llvm::ArrayRef<Index> from,
                     llvm::ArrayRef<Index> to);

/// How many leading dimensions of `shape` multiply to `rows`, if any do.
std::optional<size_t> getRowRank(llvm::ArrayRef<Index> shape, const Index &rows);

/// A figure for cost models, with a typical size in place of each run-time extent.
double estimate(const Index &extent);

struct Atom {
  enum Kind {
    Variable, ///< A loop counter. `value` is its i64, once there is code.
    Lane,     ///< 0, 1, ... across a vector.
    Symbol,   ///< The call's extent symbol `number`.
    Lookup,   ///< The element of the integer tensor `value` at `operands`.
    Quotient, ///< Rounded down.
    Product,
    Min,
    Max,
  };

  Kind kind;
  llvm::SmallVector<Index, 2> operands;
  mlir::Value value;
  int64_t number = 0;
  Interval range;
  int64_t width = 1;
  unsigned age = 0;
  IndexContext *context = nullptr;
};

/// Owns atoms. Indices of different contexts must not meet.
class IndexContext {
public:
  /// A new variable, or the constant if the range has one member.
  Index variable(Interval range, mlir::Value value = {});
  /// A new variable that stays below `extent`.
  Index counter(const Index &extent, mlir::Value value = {});
  Indices counters(llvm::ArrayRef<Index> shape);
  /// 0, 1, ..., width - 1 across a vector; the constant 0 for a width of 1.
  Index lanes(int64_t width);
  /// Elements beyond +-2^60 count as that bound, which is outside every tensor.
  Index lookup(mlir::Value tensor, llvm::ArrayRef<Index> index);
  static constexpr int64_t kLookupBound = int64_t(1) << 60;

  Index fromExtent(mlir::AffineExpr extent);
  Indices shapeOf(mlir::Value tensor);
  Index sizeOf(mlir::Value tensor) { return product(shapeOf(tensor)); }

  /// The one atom equal to `atom`.
  Index intern(Atom atom);

private:
  const Atom *add(Atom atom);

  std::deque<Atom> atoms;
  std::unordered_multimap<size_t, const Atom *> interned;
};

/// The inverse of fromExtent, for sums, products and quotients of symbols.
mlir::AffineExpr toExtent(const Index &extent, mlir::MLIRContext *context);

/// One element of a tensor, as a key for hash tables.
struct Place {
  mlir::Value tensor;
  Index offset;
  bool operator==(const Place &) const = default;
  struct Hash {
    size_t operator()(const Place &place) const {
      return llvm::hash_combine(place.tensor, place.offset);
    }
  };
};

} // namespace tenon
