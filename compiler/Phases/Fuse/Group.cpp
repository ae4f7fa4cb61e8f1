#include "Phases/Fuse/Group.h"

#include "Core/Index/KernelKind.h"
#include "Core/Index/ProductShape.h"
#include "Core/Index/Trace.h"
#include "Core/Ops/Invariant.h"
#include "Core/Ops/Reducers.h"
#include "Core/Ops/Steering.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

static constexpr Reason kOwnKernel{
    Reason::Merging, "own-kernel",
    "a sort, a Fourier transform, a scatter or an update of a slice never joins another kernel"};

// Where sharing a stage stops.
static constexpr Reason kTwoProducts{Reason::Merging, "two-products",
                                     "one loop computes only one product or convolution"};
static constexpr Reason kOtherSpace{Reason::Merging, "other-space",
                                    "no one loop suits both, since they differ in size or kind"};
static constexpr Reason kOtherPosition{
    Reason::Merging, "other-position",
    "it needs other elements than the one just computed, as a transpose, shift or broadcast does"};
static constexpr Reason kLongStage{Reason::Merging, "too-much-code",
                                   "one loop for both would be too long for the registers"};
static constexpr Reason kManyReads{Reason::Merging, "too-many-reads",
                                   "one loop for both would read too many arrays at once"};

// Where sharing rows stops.
static constexpr Reason kOtherRows{
    Reason::Merging, "other-rows",
    "they do not divide into the same rows; reduce along the last dimensions in both"};
static constexpr Reason kSecondReduction{
    Reason::Merging, "second-reduction",
    "it reduces that reduction's results further, as when a long reduction is split in two so that "
    "threads can share the first half"};
static constexpr Reason kLongRows{Reason::Merging, "long-rows",
                                  "a row is too long to stay in the cache"};
static constexpr Reason kFewRows{Reason::Merging, "few-rows",
                                 "there are too few rows for threads to share"};
static constexpr Reason kManyStages{Reason::Merging, "too-many-stages",
                                    "a row kernel would have too many stages"};
static constexpr Reason kAcrossRows{Reason::Merging, "across-rows",
                                    "a row of it needs other rows of that result"};

// Where products stop joining rows.
static constexpr Reason kFitsCache{
    Reason::Merging, "fits-cache",
    "what passes between them fits the cache, so a product is faster alone"};
static constexpr Reason kUnknownSize{Reason::Merging, "dynamic-size",
                                     "what passes between them has a dynamic size, and a product "
                                     "joins only where that is expected to outgrow the cache"};
static constexpr Reason kSmallProduct{
    Reason::Merging, "small-product",
    "a product has too few rows or columns to be computed in blocks of rows"};
static constexpr Reason kUnknownRows{
    Reason::Merging, "dynamic-rows",
    "a product has a dynamic number of rows, and no batch to share out"};
static constexpr Reason kOwnBlocks{
    Reason::Merging, "own-blocks",
    "a product needs blocks of its own: a rule sets its tile sizes, or its rows differ"};
static constexpr Reason kDearPacking{
    Reason::Merging, "dear-packing",
    "packing a product's right operand for each block of rows would cost more than it saves"};

/// The operands that a stage walks point by point for `root`, or else its results.
static ValueRange getWalkedValues(Operation *root) {
  if (getKernelKind(root) == KernelKind::Loop)
    return root->getResults().take_front();
  return root->getOperands().drop_front(countUpdatedOperands(root));
}

/// Any of the elements of lhs that `row` of a product needs, counting rows across the batch.
static Indices getLhsIndex(IndexContext &context, stablehlo::DotGeneralOp dot, const Index &row) {
  Indices shape = context.shapeOf(dot.getLhs()), index = context.counters(shape);
  auto numbers = dot.getDotDimensionNumbers();
  SmallVector<int64_t> dims(numbers.getLhsBatchingDimensions());
  for (int64_t dim : llvm::seq<int64_t>(shape.size()))
    if (!llvm::is_contained(dims, dim) &&
        !llvm::is_contained(numbers.getLhsContractingDimensions(), dim))
      dims.push_back(dim);
  Indices extents = llvm::map_to_vector<4>(dims, [&](int64_t dim) { return shape[dim]; });
  for (auto [dim, coordinate] : llvm::zip_equal(dims, delinearize(row, extents)))
    index[dim] = coordinate;
  return index;
}

double
Grouper::traceRoot(Operation *root, const Index &rows,
                   function_ref<void(const Place &, std::optional<Place>, const Index &)> visit) {
  KernelKind kind = *getKernelKind(root);
  bool isPointwise =
      kind == KernelKind::Loop || kind == KernelKind::Reduce || kind == KernelKind::Scan;
  double cost = 0;
  for (auto [number, value] : llvm::enumerate(getWalkedValues(root))) {
    Indices shape = context.shapeOf(value);
    bool isTied = isPointwise && number < root->getNumResults();
    size_t rowRank = isTied ? ensure(getRowRank(shape, rows), root->getLoc(), "whole rows") : 0;
    Index row = context.counter(rows);
    Indices index = delinearize(row, ArrayRef(shape).take_front(rowRank));
    llvm::append_range(index, context.counters(ArrayRef(shape).drop_front(rowRank)));
    if (auto dot = dyn_cast<stablehlo::DotGeneralOp>(root); dot && number == 0 && rows != 1) {
      index = getLhsIndex(context, dot, row);
      isTied = true;
    }

    Trace trace(context, [&](Value tensor) {
      Operation *op = tensor.getDefiningOp();
      return op != root && !storage.inlined.contains(op);
    });
    trace.read(value, index);
    Place position{value, linearize(index, shape)};
    for (const Trace::Access &access : trace.accesses)
      visit(access.place, isTied ? std::optional(position) : std::nullopt, row);
    cost += trace.cost;
  }
  return cost;
}

Group Grouper::start(Operation *root) {
  StagePlan stage{*getKernelKind(root), root, {root}};
  stage.cost = traceRoot(root, 1, [&](const Place &load, std::optional<Place> at, const Index &) {
    bool isAligned = at && load.offset == at->offset &&
                     context.sizeOf(load.tensor) == context.sizeOf(at->tensor);
    stage.reads.try_emplace(load.tensor, true).first->second &= isAligned;
  });
  // The trace skips operands that no element comes from, yet the kernel must name them.
  SetVector<Operation *> ops;
  ops.insert(root);
  for (size_t i = 0; i < ops.size(); ++i)
    for (Value operand : ops[i]->getOperands().drop_front(countUpdatedOperands(ops[i]))) {
      if (storage.inlined.contains(operand.getDefiningOp()))
        ops.insert(operand.getDefiningOp());
      else
        stage.reads.try_emplace(operand, false);
    }
  // As a roll has.
  constexpr size_t kMaxPieces = 2;
  stage.isStencil =
      stage.kind == KernelKind::Loop && llvm::all_of(ops, [](Operation *op) {
        return stablehlo::isElementOp(op) ||
               isa<stablehlo::ConstantOp, stablehlo::BroadcastInDimOp, stablehlo::ReshapeOp,
                   stablehlo::SliceOp, stablehlo::PadOp>(op) ||
               (isa<stablehlo::ConcatenateOp>(op) && op->getNumOperands() <= kMaxPieces);
      });

  Group group{{stage}};
  std::optional<int64_t> rowRank;
  if (stage.kind == KernelKind::Reduce)
    rowRank = *llvm::min_element(cast<stablehlo::ReduceOp>(root).getDimensions());
  if (auto scan = dyn_cast<ScanOp>(root))
    rowRank = scan.getDimension();
  if (rowRank)
    group.rows =
        product(ArrayRef<Index>(context.shapeOf(root->getOperand(0))).take_front(*rowRank));
  if (std::optional<ProductShape> shape = getProductShape(root, context))
    group.rows = shape->batch * shape->rows;
  return group;
}

static bool computes(const Group &group, Value tensor) {
  return llvm::any_of(group.stages, [&](const StagePlan &stage) {
    return llvm::is_contained(stage.roots, tensor.getDefiningOp());
  });
}

static bool staysAlone(const Group &group) {
  return llvm::is_contained({KernelKind::Sort, KernelKind::Fourier, KernelKind::Scatter},
                            group.stages.front().kind);
}

static bool reducesFurther(const Group &earlier, const Group &later) {
  return llvm::any_of(later.stages, [&](const StagePlan &stage) {
    return stage.kind == KernelKind::Reduce &&
           stage.lead->getOperand(0).getDefiningOp<stablehlo::ReduceOp>() &&
           computes(earlier, stage.lead->getOperand(0));
  });
}

bool Grouper::fitsSpace(const StagePlan &host, const StagePlan &guest) {
  auto reduce = dyn_cast<stablehlo::ReduceOp>(host.lead);
  // Sharing a pass with a reduction that must go in order would cost the guest its vectors.
  bool sharesInputs = host.kind == KernelKind::Reduce && Reducer(reduce.getBody()).mayReorder();
  if (guest.kind == KernelKind::Reduce) {
    auto other = cast<stablehlo::ReduceOp>(guest.lead);
    return sharesInputs && Reducer(other.getBody()).mayReorder() &&
           other.getDimensions() == reduce.getDimensions() &&
           context.shapeOf(other.getOperand(0)) == context.shapeOf(reduce.getOperand(0));
  }
  if (guest.kind != KernelKind::Loop ||
      !llvm::is_contained({KernelKind::Loop, KernelKind::Reduce, KernelKind::Contraction},
                          host.kind))
    return false;
  Index size = context.sizeOf(guest.lead->getResult(0));
  return size == context.sizeOf(host.lead->getResult(0)) ||
         (sharesInputs && size == context.sizeOf(reduce.getOperand(0)));
}

Verdict Grouper::canShareStage(const Group &earlier, const Group &later) {
  const StagePlan &first = earlier.stages.front(), &second = later.stages.front();
  if (staysAlone(earlier) || staysAlone(later))
    return kOwnKernel;
  if (first.kind == KernelKind::Contraction && second.kind == KernelKind::Contraction)
    return kTwoProducts;
  if (!fitsSpace(first, second) && !fitsSpace(second, first))
    return kOtherSpace;
  size_t reads = first.reads.size();
  bool isConsumer = false;
  for (auto [tensor, isAligned] : second.reads) {
    if (!computes(earlier, tensor))
      reads += !first.reads.contains(tensor);
    else if (isAligned)
      isConsumer = true;
    else
      return kOtherPosition;
  }
  if (first.cost + second.cost > tuning.kernels.maxStageInstructions)
    return kLongStage;
  if (reads > tuning.kernels.maxStageReads)
    return kManyReads;
  bool hasContraction =
      first.kind == KernelKind::Contraction || second.kind == KernelKind::Contraction;
  return isConsumer || !hasContraction;
}

void Grouper::shareStage(Group &earlier, Group &later) {
  StagePlan &first = earlier.stages.front(), &second = later.stages.front();
  for (auto [tensor, isAligned] : second.reads)
    if (!computes(earlier, tensor))
      first.reads.try_emplace(tensor, true).first->second &= isAligned;
  llvm::append_range(first.roots, second.roots);
  first.cost += second.cost;
  if (first.kind == KernelKind::Loop) {
    first.kind = second.kind;
    first.lead = second.lead;
    earlier.rows = later.rows;
  }
}

Verdict Grouper::hasRows(const Group &group, const Index &rows) {
  if (group.rows && *group.rows != rows)
    return kOtherRows;
  double largest = 0;
  auto divides = [&](Value tensor) {
    Indices shape = context.shapeOf(tensor);
    largest = std::max(largest, estimate(product(shape)));
    return getRowRank(shape, rows).has_value();
  };
  for (const StagePlan &stage : group.stages) {
    if (!group.rows && stage.kind != KernelKind::Loop)
      return false;
    for (Operation *root : stage.roots)
      if (!divides(root->getResult(0)) ||
          (!isa<stablehlo::DotGeneralOp>(root) && !divides(getWalkedValues(root).front())))
        return kOtherRows;
  }
  // A row must fit the cache, and threads must have rows to share unless the whole is small.
  if (estimate(rows) < tuning.tasks.enoughRows)
    return largest <= tuning.tasks.maxSerialElements ? Verdict(true) : kFewRows;
  return largest <= tuning.kernels.maxRowElements * estimate(rows) ? Verdict(true) : kLongRows;
}

static SmallVector<Operation *> getContractions(const Group &earlier, const Group &later) {
  SmallVector<Operation *> ops;
  for (const StagePlan &stage : llvm::concat<const StagePlan>(earlier.stages, later.stages))
    if (stage.kind == KernelKind::Contraction)
      ops.push_back(stage.lead);
  return ops;
}

Verdict Grouper::canShareRows(const Group &earlier, const Group &later) {
  return getContractions(earlier, later).empty() ? staysInRows(earlier, later) : false;
}

/// Whether tiles do well on a block of rows at a time, and there are blocks for many threads.
static bool suitsRowBlocks(const ProductShape &shape, const Tuning::RowBlocks &blocks) {
  return estimate(shape.rows) >= blocks.minRows && estimate(shape.columns) >= blocks.minColumns &&
         estimate(shape.batch * shape.rows) >= blocks.minTotalRows;
}

/// `passed` is the elements that joining keeps out of main memory.
Verdict Grouper::repaysRowBlocks(Operation *product, Operation *first, double passed) {
  ProductShape shape = *getProductShape(product, context);
  // Blocks would share out too little work if the rows of just one matrix turn out to be few.
  if (!shape.rows.getConstant() && shape.batch == 1)
    return kUnknownRows;
  if (!suitsRowBlocks(shape, tuning.rowBlocks))
    return kSmallProduct;
  // All the products have the same blocks, and none spans two members of a batch.
  if (TileSizes::of(product) || shape.rows != getProductShape(first, context)->rows)
    return kOwnBlocks;
  double packed = estimate(shape.batch * shape.rows * shape.depth * shape.columns) /
                  tuning.rowBlocks.rowsPerPacking;
  return packed <= passed ? Verdict(true) : kDearPacking;
}

Verdict Grouper::canShareRowsWithProducts(const Group &earlier, const Group &later) {
  SmallVector<Operation *> ops = getContractions(earlier, later);
  if (ops.empty() || staysAlone(earlier) || staysAlone(later) ||
      llvm::any_of(ops, [&](Operation *op) { return !getProductShape(op, context); }))
    return false;
  double passed = 0;
  bool isDynamic = false;
  for (const StagePlan &stage : later.stages)
    for (Value tensor : stage.reads.keys()) {
      double size = estimate(context.sizeOf(tensor));
      isDynamic |= computes(earlier, tensor) && !context.sizeOf(tensor).getConstant();
      if (computes(earlier, tensor) &&
          size * getElementBytes(getElementTypeOrSelf(tensor)) >= tuning.memory.farCacheBytes)
        passed = std::max(passed, size);
    }
  if (passed == 0)
    return isDynamic ? kUnknownSize : kFitsCache;
  for (Operation *op : ops)
    if (Verdict verdict = repaysRowBlocks(op, ops.front(), passed); !verdict.mayJoin)
      return verdict;
  return staysInRows(earlier, later);
}

Verdict Grouper::staysInRows(const Group &earlier, const Group &later) {
  std::optional<Index> rows = earlier.rows ? earlier.rows : later.rows;
  if (!rows || staysAlone(earlier) || staysAlone(later))
    return false;
  for (const Group *group : {&earlier, &later})
    if (Verdict verdict = hasRows(*group, *rows); !verdict.mayJoin)
      return verdict.reason == &kOtherRows && reducesFurther(earlier, later) ? kSecondReduction
                                                                             : verdict;
  if (earlier.stages.size() + later.stages.size() > tuning.kernels.maxStages)
    return kManyStages;
  bool staysInRow = true;
  auto check = [&](const Place &load, std::optional<Place> at, const Index &row) {
    if (!computes(earlier, load.tensor))
      return;
    // Loads are in bounds for the first and the last row, so an offset into the row that is the
    // same for all rows cannot leave it.
    Indices shape = context.shapeOf(load.tensor);
    Index rowSize = product(ArrayRef(shape).drop_front(*getRowRank(shape, *rows)));
    staysInRow &= at && !(load.offset - row * rowSize).dependsOn(row);
  };
  for (const StagePlan &stage : later.stages)
    for (Operation *root : stage.roots)
      traceRoot(root, *rows, check);
  return staysInRow ? Verdict(true) : kAcrossRows;
}

void Grouper::shareRows(Group &earlier, Group &later) {
  llvm::append_range(earlier.stages, later.stages);
  if (!earlier.rows)
    earlier.rows = later.rows;
}
