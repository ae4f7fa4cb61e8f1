// Breaks stablehlo.fft into tenon.dft ops that fit the cache, and element ops and views between
// them, which fuse into the kernel that follows.
#include "Core/Ops/Builder.h"
#include "Core/Ops/Refuse.h"
#include "Dialect/Tenon/Fourier.h"
#include "Phases/Simplify/Passes.h"

#include <numbers>

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_EXPANDFFTPASS
#include "Phases/Simplify/Passes.h.inc"

/// The most roots of unity in one constant. More are computed in each call.
static constexpr int64_t kMaxTableSize = 1 << 16;
/// The chirp's exponents are squares, which must fit 63 bits.
static constexpr int64_t kMaxChirpLength = int64_t(1) << 31;

/// The length of the second of two steps: about the square root of a smooth `length`.
static int64_t chooseColumns(int64_t length, const Tuning::Fourier &limits) {
  int64_t columns = std::min<int64_t>(limits.maxSecondStepPoints, std::sqrt(length));
  while (length % columns != 0)
    --columns;
  return columns;
}

/// The lines along `dim`. A run-time number counts as enough.
static int64_t countLines(Value x, int64_t dim, const Tuning::Fourier &limits) {
  return isStatic(x) ? getType(x).getNumElements() / getSizes(x)[dim] : limits.enoughLines;
}

/// Whether one kernel should transform `x` along `dim`. Its vectors run across lines, so a few long
/// lines are better cut into many short ones.
static bool suitsOneKernel(Value x, int64_t dim, int64_t length, const Tuning::Fourier &limits) {
  return length <= limits.maxPoints &&
         (countLines(x, dim, limits) >= limits.enoughLines || length < limits.minSplitPoints);
}

/// A large prime factor needs a convolution, which runs in the cache if it is a step of its own.
static bool suitsTwoSteps(Value x, int64_t dim, const Tuning::Fourier &limits) {
  int64_t length = getSizes(x)[dim], columns = chooseColumns(length, limits);
  return isSmooth(length, limits.maxRadix) ||
         (isSmooth(length, limits.maxPoints) && columns > 1 &&
          countLines(x, dim, limits) * columns >= limits.enoughLines);
}

namespace {
class Expander : TensorBuilder {
public:
  Expander(OpBuilder &builder, FftOp op, const Tuning::Fourier &limits)
      : TensorBuilder(builder, op), builder(builder), op(op), limits(limits),
        complex(cast<ComplexType>(
            getElementType(op.getFftType() == FftType::RFFT ? op.getResult() : op.getOperand()))),
        part(complex.getElementType()) {}

  Value run() {
    if (isEmptyTensor(op.getType()))
      return zeros(op.getType());
    FftType type = op.getFftType();
    bool inverse = type == FftType::IFFT || type == FftType::IRFFT;
    bool isReal = type == FftType::RFFT || type == FftType::IRFFT;
    Value x = op.getOperand();
    int64_t rank = getRank(x);
    Dims order = getOtherDims(rank, {});
    // JAX transposes the axes to the end and back again, but complex lines may lie anywhere.
    if (auto moved = x.getDefiningOp<TransposeOp>(); moved && !isReal && isStatic(x))
      x = moved.getOperand(), order = Dims(moved.getPermutation());

    if (type == FftType::RFFT)
      x = transformReal(x);
    ArrayRef<int64_t> dims = ArrayRef(order).take_back(op.getFftLength().size());
    for (int64_t dim : llvm::reverse(dims.drop_back(isReal)))
      x = transform(x, dim, inverse);
    if (type == FftType::IRFFT)
      x = transformToReal(x, op.getFftLength().back());
    return transpose(x, order);
  }

private:
  Extents resize(Value x, int64_t dim, ArrayRef<int64_t> sizes) const {
    Extents shape = getExtents(x), parts = getShape(sizes);
    shape.insert(shape.erase(shape.begin() + dim), parts.begin(), parts.end());
    return shape;
  }

  Value createDft(Value x, int64_t dim, bool inverse, int64_t size, Type element) {
    return DftOp::create(builder, op.getLoc(), getTensorType(resize(x, dim, size), element), x, dim,
                         inverse);
  }

  /// The `size` points from `start` on, with zeros past the end. Unlike a slice, this leaves the
  /// other extents open.
  Value window(Value x, int64_t dim, int64_t start, int64_t size) {
    Dims low(getRank(x)), high(low), interior(low);
    low[dim] = -start;
    high[dim] = start + size - getSizes(x)[dim];
    return PadOp::create(builder, op.getLoc(), getTensorType(resize(x, dim, size), complex), x,
                         scalar(complex, 0), low, high, interior);
  }

  Value reverse(Value x, int64_t dim) {
    return ReverseOp::create(builder, op.getLoc(), x.getType(), x, dim);
  }
  Value real(Value z) { return applyAs<RealOp>(part, z); }
  Value imag(Value z) { return applyAs<ImagOp>(part, z); }
  Value join(Value re, Value im) { return applyAs<ComplexOp>(complex, {re, im}); }
  Value conjugate(Value z) { return join(real(z), apply<NegOp>(imag(z))); }
  Value scaleReal(Value x, double factor) {
    return apply<MulOp>(x, splat(FloatAttr::get(getElementType(x), factor), getExtents(x)));
  }
  Value scale(Value z, double factor) {
    return join(scaleReal(real(z), factor), scaleReal(imag(z), factor));
  }
  Value multiply(Value x, Value table, Ints dims) {
    return apply<MulOp>(x, broadcast(table, getExtents(x), dims));
  }

  Value tabulate(Ints shape, int64_t order, bool inverse, function_ref<int64_t(int64_t)> power) {
    auto type = RankedTensorType::get(shape, complex);
    auto roots = llvm::map_to_vector(llvm::seq(type.getNumElements()), [&](int64_t position) {
      std::complex<double> root = getRootOfUnity(power(position), order, part);
      return inverse ? std::conj(root) : root;
    });
    return constant(getComplexElements(type, roots));
  }

  /// The root of unity of power `k * steps[j]` at (k, j). A long table is a product of short ones.
  Value getTwiddles(int64_t rows, Ints steps, int64_t order, bool inverse) {
    // Limits on the size of the tables in a library.
    constexpr int64_t kFewRows = 64, kMaxFineRows = 256;
    int64_t columns = steps.size();
    if (rows * columns <= kMaxTableSize || rows <= kFewRows)
      return tabulate({rows, columns}, order, inverse,
                      [&](int64_t at) { return at / columns * steps[at % columns]; });
    int64_t fine = std::min<int64_t>(kMaxFineRows, llvm::PowerOf2Ceil(std::sqrt(rows)));
    int64_t coarse = llvm::divideCeil(rows, fine);
    Dims strides = llvm::map_to_vector(steps, [&](int64_t step) { return step * fine; });
    Value table = broadcast(getTwiddles(coarse, strides, order, inverse),
                            getShape({coarse, fine, columns}), {0, 2});
    table = multiply(table, getTwiddles(fine, steps, order, inverse), {1, 2});
    return sliceAlong(reshape(table, getShape({coarse * fine, columns})), 0, 0, rows);
  }

  /// exp(-pi i j^2 / length), or its conjugate.
  Value getChirp(int64_t length, bool inverse) {
    if (length <= kMaxTableSize)
      return tabulate(length, 2 * length, inverse, [](int64_t j) { return j * j; });
    // The exponent is reduced in integers, to between -length and length.
    Value j = iota(getShape(length), builder.getI64Type(), 0), half = splatLike(j, length);
    Value power = apply<RemOp>(apply<AddOp>(apply<MulOp>(j, j), half), splatLike(j, 2 * length));
    Value angle = scaleReal(convert(apply<SubtractOp>(power, half), builder.getF64Type()),
                            (inverse ? 1 : -1) * std::numbers::pi / length);
    return join(convert(apply<CosineOp>(angle), part), convert(apply<SineOp>(angle), part));
  }

  Value transform(Value x, int64_t dim, bool inverse) {
    int64_t length = getSizes(x)[dim];
    if (length == 1)
      return x;
    if (!suitsOneKernel(x, dim, length, limits))
      return suitsTwoSteps(x, dim, limits) ? transformInTwoSteps(x, dim, inverse)
                                           : convolveChirp(x, dim, inverse);
    // Vectors run across the dimensions after `dim`, or across all others if it is the last.
    int64_t last = getRank(x) - 1, across = llvm::product_of(getSizes(x).drop_front(dim + 1));
    if (across == 1 || across > limits.enoughLines ||
        countLines(x, dim, limits) < across * limits.enoughLines)
      return createDft(x, dim, inverse, length, complex);
    return swap(createDft(swap(x, dim, last), last, inverse, length, complex), dim, last);
  }

  Value swap(Value x, int64_t first, int64_t second) {
    Dims order = getOtherDims(getRank(x), {});
    std::swap(order[first], order[second]);
    return transpose(x, order);
  }

  /// Sees each line as a matrix, and transforms its columns and then its rows.
  Value transformInTwoSteps(Value x, int64_t dim, bool inverse) {
    int64_t length = getSizes(x)[dim], columns = chooseColumns(length, limits),
            rows = length / columns;
    Value y = reshape(x, resize(x, dim, {rows, columns}));
    // Few columns fill vectors only together with those of the other lines.
    if (dim + 1 == getRank(x) && columns < limits.enoughLines * limits.enoughLines &&
        countLines(x, dim, limits) > 1) {
      y = transform(swap(y, dim, dim + 1), dim + 1, inverse);
      y = multiply(y, getTwiddles(columns, getOtherDims(rows, {}), length, inverse),
                   {dim, dim + 1});
    } else {
      y = transform(y, dim, inverse);
      y = multiply(y, getTwiddles(rows, getOtherDims(columns, {}), length, inverse),
                   {dim, dim + 1});
      y = swap(y, dim, dim + 1);
    }
    return reshape(createDft(y, dim, inverse, columns, complex), getExtents(x));
  }

  /// The transform of the filter of Bluestein's convolution.
  Value getFilter(Value chirp, bool inverse) {
    int64_t length = getSizes(chirp)[0], padded = getChirpLength(length);
    double factor = inverse ? 1.0 / length : 1;
    if (padded <= kMaxTableSize) {
      // The filter is symmetric, so its conjugate has the conjugate transform.
      std::vector<std::complex<double>> spectrum = getChirpFilter(length);
      for (std::complex<double> &value : spectrum)
        value = (inverse ? std::conj(value) : value) * factor;
      return constant(getComplexElements(RankedTensorType::get(padded, complex), spectrum));
    }
    Value side = scale(conjugate(chirp), factor);
    Value filter = concatenate(
        {window(side, 0, 0, padded - length + 1), reverse(window(side, 0, 1, length - 1), 0)}, 0);
    return transform(filter, 0, false);
  }

  Value convolveChirp(Value x, int64_t dim, bool inverse) {
    int64_t length = getSizes(x)[dim];
    Value chirp = getChirp(length, inverse);
    Value y =
        transform(window(multiply(x, chirp, dim), dim, 0, getChirpLength(length)), dim, false);
    y = transform(multiply(y, getFilter(chirp, inverse), dim), dim, true);
    return multiply(window(y, dim, 0, length), chirp, dim);
  }

  /// Clears the imaginary parts that the spectrum of `length` real points cannot have.
  Value makeEndsReal(Value spectrum, int64_t length) {
    Type index = builder.getIntegerType(length > INT32_MAX ? 64 : 32);
    Value k = iota(getExtents(spectrum), index, getRank(spectrum) - 1), im = imag(spectrum);
    auto isAt = [&](int64_t at) { return compare(ComparisonDirection::EQ, k, splatLike(k, at)); };
    Value isEnd = length % 2 == 0 ? apply<OrOp>(isAt(0), isAt(length / 2)) : isAt(0);
    return join(real(spectrum), apply<SelectOp>(isEnd, splatLike(im, 0), im));
  }

  /// Converts between the first frequencies of `length` real points and the transform of their
  /// pairs of neighbours. `z` has `length / 2 + 1` points, and so has the result.
  Value convertRealSpectrum(Value z, int64_t length, bool inverse) {
    int64_t dim = getRank(z) - 1, size = length / 2 + 1;
    Value w = conjugate(reverse(z, dim));
    Value twiddles = reshape(getTwiddles(size, 1, length, inverse), getShape(size));
    Value odd = multiply(apply<SubtractOp>(z, w), twiddles, dim);
    odd = join(apply<NegOp>(imag(odd)), real(odd));
    Value even = apply<AddOp>(z, w);
    return scale(inverse ? apply<AddOp>(even, odd) : apply<SubtractOp>(even, odd), 0.5);
  }

  Value reinterpret(Value x, int64_t size, Type element) {
    return tenon::ReshapeOp::create(builder, op.getLoc(),
                                    getTensorType(resize(x, getRank(x) - 1, size), element), x);
  }

  Value transformReal(Value x) {
    int64_t dim = getRank(x) - 1, length = getSizes(x)[dim], half = length / 2;
    if (suitsOneKernel(x, dim, length, limits))
      return createDft(x, dim, false, half + 1, complex);
    if (length % 2 != 0)
      return makeEndsReal(window(transform(convert(x, complex), dim, false), dim, 0, half + 1),
                          length);
    Value z = transform(reinterpret(x, half, complex), dim, false);
    z = concatenate({z, window(z, dim, 0, 1)}, dim);
    return makeEndsReal(convertRealSpectrum(z, length, false), length);
  }

  Value transformToReal(Value x, int64_t length) {
    int64_t dim = getRank(x) - 1, half = length / 2;
    if (suitsOneKernel(x, dim, length, limits))
      return createDft(x, dim, true, length, part);
    x = makeEndsReal(x, length);
    if (length % 2 != 0) {
      Value mirrored = conjugate(reverse(window(x, dim, 1, half), dim));
      return real(transform(concatenate({x, mirrored}, dim), dim, true));
    }
    Value z = window(convertRealSpectrum(x, length, true), dim, 0, half);
    return reinterpret(transform(z, dim, true), length, part);
  }

  OpBuilder &builder;
  FftOp op;
  const Tuning::Fourier &limits;
  ComplexType complex;
  Type part;
};
} // namespace

static LogicalResult checkLimits(FftOp op, const Tuning::Fourier &limits) {
  if (failed(checkTensorType(op, op.getOperand().getType())) ||
      failed(checkTensorType(op, op.getType())))
    return failure();
  for (int64_t length : op.getFftLength())
    if (length > kMaxChirpLength && !isSmooth(length, limits.maxRadix))
      return refuse(op) << " has the length " << length << ", with a prime factor above "
                        << limits.maxRadix << "; the limit for such lengths is " << kMaxChirpLength;
  return success();
}

namespace {
struct ExpandFftPass : impl::ExpandFftPassBase<ExpandFftPass> {
  explicit ExpandFftPass(const Tuning &tuning) : tuning(tuning) {}

  void runOnOperation() override {
    OpBuilder builder(&getContext());
    WalkResult result = getOperation().walk([&](FftOp op) {
      if (failed(checkLimits(op, tuning.fourier)))
        return WalkResult::interrupt();
      op.replaceAllUsesWith(Expander(builder, op, tuning.fourier).run());
      op.erase();
      return WalkResult::advance();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> createExpandFftPass(const Tuning &tuning) {
  return std::make_unique<ExpandFftPass>(tuning);
}

} // namespace tenon
