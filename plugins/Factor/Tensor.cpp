#include "Factor/Tensor.h"

#include "tenon/Dialect/StableHLO.h"

using namespace mlir;

namespace tenon::factor {
using namespace stablehlo;

using Ints = SmallVector<int64_t>;

/// `batch`, followed by two more numbers.
static Ints append(Shape batch, int64_t rows, int64_t columns) {
  Ints all(batch);
  all.append({rows, columns});
  return all;
}

Tensor Tensor::scalar(double number, Type type) const {
  auto tensor = RankedTensorType::get({}, type ? type : element());
  type = tensor.getElementType();
  if (isa<IntegerType>(type))
    return create<ConstantOp>(
        DenseElementsAttr::get(tensor, b->getIntegerAttr(type, int64_t(number))));
  auto complex = dyn_cast<ComplexType>(type);
  APFloat real = b->getFloatAttr(complex ? complex.getElementType() : type, number).getValue();
  if (!complex)
    return create<ConstantOp>(DenseElementsAttr::get(tensor, real));
  return create<ConstantOp>(DenseElementsAttr::get(
      tensor, std::complex<APFloat>(real, APFloat::getZero(real.getSemantics()))));
}

Tensor Tensor::index(const Operand &number) const {
  return number.tensor ? *number.tensor : scalar(number.number, b->getI32Type());
}

Tensor Tensor::rowIndex() const {
  return create<IotaOp>(type().clone(b->getI32Type()), rank() - 2);
}

Tensor Tensor::columnIndex() const {
  return create<IotaOp>(type().clone(b->getI32Type()), rank() - 1);
}

Tensor Tensor::broadcast(Shape to) const {
  if (to == shape())
    return *this;
  return create<BroadcastInDimOp>(type().clone(to), value, llvm::to_vector(llvm::seq(rank())));
}

Tensor Tensor::filled(const Operand &fill, int64_t rows, int64_t columns) const {
  return fill.like(*this).broadcast(append(batch(), rows, columns));
}

Tensor Tensor::reshape(Shape to) const {
  return to == shape() ? *this : create<ReshapeOp>(type().clone(to), value);
}

Tensor Tensor::convert(Type to) const {
  return to == element() ? *this : create<ConvertOp>(type().clone(to), value);
}

Tensor Tensor::padTo(int64_t height, int64_t width, bool before) const {
  if (height == rows() && width == columns())
    return *this;
  Ints none(rank()), extra = append(Ints(rank() - 2), height - rows(), width - columns());
  return create<PadOp>(type().clone(append(batch(), height, width)), value, scalar(0),
                       before ? extra : none, before ? none : extra, none);
}

Tensor Tensor::block(const Operand &row, const Operand &column, int64_t height,
                     int64_t width) const {
  Ints sizes = append(batch(), height, width);
  if (shape() == Shape(sizes))
    return *this;
  if (row.tensor || column.tensor)
    return create<DynamicSliceOp>(type().clone(sizes), value, ValueRange{index(row), index(column)},
                                  sizes);
  auto top = int64_t(row.number), left = int64_t(column.number);
  return create<SliceOp>(type().clone(sizes), value, append(Ints(rank() - 2), top, left),
                         append(batch(), top + height, left + width), Ints(rank(), 1));
}

Tensor Tensor::row(const Operand &row, int64_t count) const {
  return block(row, 0, count, columns());
}

Tensor Tensor::column(const Operand &column, int64_t count) const {
  return block(0, column, rows(), count);
}

Tensor Tensor::at(const Operand &row, const Operand &column) const {
  return block(row, column, 1, 1).reshape(batch());
}

Tensor Tensor::diagonal() const {
  int64_t length = std::min(rows(), columns());
  if (length == 0)
    return filled(0, 1, 0);
  int64_t stride = columns() + 1;
  return create<SliceOp>(type().clone(append(batch(), 1, length)),
                         reshape(append(batch(), 1, rows() * columns())), Ints(rank()),
                         append(batch(), 1, (length - 1) * stride + 1),
                         append(Ints(rank() - 2, 1), 1, stride));
}

Tensor Tensor::with(Tensor block, const Operand &row, const Operand &column) const {
  return create<DynamicUpdateSliceOp>(type(), value, block.rank() ? block : block.reshape({1, 1}),
                                      ValueRange{index(row), index(column)});
}

Tensor Tensor::transpose() const {
  Ints order = append(llvm::to_vector(llvm::seq(rank() - 2)), rank() - 1, rank() - 2);
  return create<TransposeOp>(type().clone(append(batch(), columns(), rows())), value, order);
}

Tensor Tensor::conj() const { return isComplex() ? create<ComplexOp>(real(), -imag()) : *this; }
Tensor Tensor::real() const { return isComplex() ? create<RealOp>(value) : *this; }
Tensor Tensor::imag() const { return isComplex() ? create<ImagOp>(value) : zeros(); }

static void broadcastTogether(ArrayRef<Tensor *> tensors) {
  Ints shape;
  for (Tensor *tensor : tensors) {
    shape.resize(std::max<size_t>(shape.size(), tensor->rank()), 1);
    for (auto [common, own] : llvm::zip(shape, tensor->shape()))
      common = own == 1 ? common : own;
  }
  for (Tensor *tensor : tensors)
    *tensor = tensor->broadcast(shape);
}

static std::pair<Tensor, Tensor> unify(const Operand &x, const Operand &y) {
  Tensor model = x.tensor ? *x.tensor : *y.tensor, left = x.like(model), right = y.like(model);
  broadcastTogether({&left, &right});
  return {left, right};
}

template <typename Op>
static Tensor apply(const Operand &x, const Operand &y) {
  auto [left, right] = unify(x, y);
  if (left.isComplex() && !right.isComplex())
    return left.create<ComplexOp>(apply<Op>(left.real(), right), apply<Op>(left.imag(), right));
  return left.create<Op>(left.type(), left, right);
}

static Tensor compare(ComparisonDirection direction, const Operand &x, const Operand &y) {
  auto [left, right] = unify(x, y);
  return left.create<CompareOp>(left.type().clone(left.builder().getI1Type()), left, right,
                                direction, ComparisonTypeAttr());
}

Tensor operator+(const Operand &x, const Operand &y) { return apply<AddOp>(x, y); }
Tensor operator-(const Operand &x, const Operand &y) { return apply<SubtractOp>(x, y); }
Tensor operator*(const Operand &x, const Operand &y) { return apply<MulOp>(x, y); }
Tensor operator/(const Operand &x, const Operand &y) { return apply<DivOp>(x, y); }
Tensor operator&(const Operand &x, const Operand &y) { return apply<AndOp>(x, y); }
Tensor operator|(const Operand &x, const Operand &y) { return apply<OrOp>(x, y); }
Tensor min(const Operand &x, const Operand &y) { return apply<MinOp>(x, y); }
Tensor max(const Operand &x, const Operand &y) { return apply<MaxOp>(x, y); }

using enum ComparisonDirection;
Tensor operator==(const Operand &x, const Operand &y) { return compare(EQ, x, y); }
Tensor operator<(const Operand &x, const Operand &y) { return compare(LT, x, y); }
Tensor operator>(const Operand &x, const Operand &y) { return compare(GT, x, y); }
Tensor operator>=(const Operand &x, const Operand &y) { return compare(GE, x, y); }

Tensor operator!(Tensor x) { return x.create<NotOp>(x.type(), Value(x)); }
Tensor operator-(Tensor x) { return x.create<NegOp>(x.type(), Value(x)); }
Tensor abs(Tensor x) { return x.create<AbsOp>(Value(x)); }
Tensor sqrt(Tensor x) { return x.create<SqrtOp>(x.type(), ValueRange{x}); }

Tensor select(Tensor condition, const Operand &x, const Operand &y) {
  auto [left, right] = unify(x, y);
  broadcastTogether({&condition, &left, &right});
  return left.create<SelectOp>(left.type(), condition, left, right);
}

/// Gives `region` a block that returns what `body` builds from arguments like `models`.
static void fillRegion(Region &region, const Tensors &models, function_ref<Tensors(Tensors)> body) {
  ImplicitLocOpBuilder &b = models.front().builder();
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&region);
  Tensors arguments;
  for (Tensor model : models)
    arguments.emplace_back(b, block->addArgument(model.type(), b.getLoc()));
  ReturnOp::create(b, llvm::to_vector_of<Value>(body(arguments)));
}

template <typename Op>
static Tensor reduce(Tensor x, int64_t rank, double initial) {
  if (rank == x.rank())
    return x;
  Tensor start = x.scalar(initial);
  auto op = ReduceOp::create(x.builder(), TypeRange(x.type().clone(x.shape().take_front(rank))),
                             Value(x), Value(start), llvm::to_vector(llvm::seq(rank, x.rank())));
  fillRegion(op.getBody(), {start, start},
             [](Tensors pair) { return Tensors{apply<Op>(pair[0], pair[1])}; });
  return {x.builder(), op.getResult(0)};
}

Tensor sum(Tensor x, int64_t rank) { return reduce<AddOp>(x, rank, 0); }
Tensor largest(Tensor x, int64_t rank) { return reduce<MaxOp>(x, rank, -HUGE_VAL); }

Tensor findFirst(Tensor vector) {
  int64_t length = vector.columns();
  return reduce<MinOp>(select(vector, vector.columnIndex(), length), vector.rank() - 2, length);
}

Tensor product(Tensor x, Tensor y) {
  // A contraction would copy a block of a larger matrix first, and then read it only once.
  if (y.columns() == 1)
    return sum(x * y.transpose(), 1).reshape({x.rows(), 1});
  MLIRContext *context = x.builder().getContext();
  Attribute highest = PrecisionAttr::get(context, Precision::HIGHEST);
  return x.create<DotGeneralOp>(x.type().clone({x.rows(), y.columns()}), x, y,
                                DotDimensionNumbersAttr::get(context, {}, {}, {1}, {0}),
                                ArrayAttr::get(context, {highest, highest}), DotAlgorithmAttr());
}

Tensor concatenate(ArrayRef<Tensor> pieces, int64_t dim) {
  if (pieces.size() == 1)
    return pieces.front();
  return pieces.front().create<ConcatenateOp>(llvm::to_vector_of<Value>(pieces), dim);
}

Tensors loop(const Operand &begin, const Operand &end, int64_t step, const Tensors &carries,
             function_ref<Tensors(Tensor, Tensors)> body) {
  Tensor first = carries.front();
  Tensors state = carries;
  state.push_back(first.index(begin));
  auto initial = llvm::to_vector_of<Value>(state);
  auto op = WhileOp::create(first.builder(), ValueRange(initial).getTypes(), initial);
  fillRegion(op.getCond(), state, [&](Tensors now) { return Tensors{now.back() < end}; });
  fillRegion(op.getBody(), state, [&](Tensors now) {
    Tensor counter = now.pop_back_val();
    Tensors next = body(counter, now);
    next.push_back(counter + step);
    return next;
  });
  return llvm::map_to_vector<4>(op.getResults().drop_back(),
                                [&](Value result) { return Tensor(first.builder(), result); });
}

Tensor loop(const Operand &begin, const Operand &end, int64_t step, Tensor carry,
            function_ref<Tensor(Tensor, Tensor)> body) {
  auto wrapped = [&](Tensor i, Tensors now) { return Tensors{body(i, now.front())}; };
  return loop(begin, end, step, Tensors{carry}, wrapped).front();
}

} // namespace tenon::factor
