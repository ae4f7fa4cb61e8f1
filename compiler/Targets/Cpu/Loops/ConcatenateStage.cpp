// A concatenate of many operands. Those that lie in memory are rows of a table, which one loop
// walks, so their number adds no code. Each of the others gets a nest of its own.
#include "Codegen/Kernel/Memory.h"
#include "Dialect/Tenon/Tenon.h"
#include "Targets/Cpu/Loops/Schedule.h"
#include "Targets/Cpu/Loops/Stages.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"

#include <map>
#include <set>

using namespace mlir;
using namespace tenon;
using stablehlo::ConcatenateOp;

/// One nest has code for each operand. It takes this many if they are long, and if they are short
/// the second number, since it then fills whole vectors.
static constexpr size_t kMaxLongOperands = 4, kMaxShortOperands = 16;
static constexpr double kLongRun = 256;
/// The mean length from which runs repay their rows in a table.
static constexpr int64_t kMinMovedRun = 16;
/// Runs of up to this many lengths get code for each length, and so do all that are this short.
static constexpr size_t kMaxLengths = 2;
static constexpr int64_t kShortRun = 4;
/// This many neighbouring operands of one column each are transposed in registers.
static constexpr int64_t kBundle = 8;
/// A block of rows stays in the cache while all the operands pass.
static constexpr int64_t kMinBlockRows = 16, kMaxBlockRows = 256;
static constexpr double kBlockElements = 65536;
/// The instructions for each element and for each run, apart from the element ops.
static constexpr double kElementCost = 0.2, kRunCost = 4;

/// The concatenates whose elements the outputs read at their own positions.
static SmallVector<ConcatenateOp> findConcatenates(Evaluator &b, const Stage &stage) {
  SetVector<Value> reached;
  for (const Stage::Output &output : stage.outputs)
    reached.insert(output.tensor);
  Index size = b.indices.sizeOf(reached.front());
  SmallVector<ConcatenateOp> found;
  for (size_t i = 0; i < reached.size(); ++i) {
    Operation *op = reached[i].getDefiningOp();
    if (b.isBound(reached[i]) || b.indices.sizeOf(reached[i]) != size)
      continue;
    if (auto concatenate = dyn_cast<ConcatenateOp>(op))
      found.push_back(concatenate);
    else if (stablehlo::isElementOp(op) || isa<stablehlo::ReshapeOp>(op))
      reached.insert_range(op->getOperands());
  }
  return found;
}

namespace {
/// The result is a matrix, whose rows are the dimensions before the concatenated one.
class OperandEmitter {
public:
  OperandEmitter(Evaluator &b, const Stage &stage, ArrayRef<ConcatenateOp> found)
      : b(b), stage(stage) {
    ConcatenateOp lead = *llvm::max_element(found, [](ConcatenateOp x, ConcatenateOp y) {
      return x.getNumOperands() < y.getNumOperands();
    });
    for (ConcatenateOp op : found)
      if (op.getDimension() == lead.getDimension() &&
          llvm::equal(op.getOperandTypes(), lead.getOperandTypes()))
        joins.push_back(op);
    dim = lead.getDimension();
    shape = b.indices.shapeOf(lead);
    rows = product(ArrayRef(shape).take_front(dim));
  }

  LogicalResult run() {
    std::optional<int64_t> length = product(ArrayRef(shape).drop_front(dim)).getConstant();
    size_t count = joins.front().getNumOperands();
    bool isLong = length && *length >= kLongRun * count;
    if (!length)
      return failure();
    columns = *length;
    if (count <= kMaxShortOperands && !isLong && !hasShortUnits())
      return failure();
    int64_t start = 0;
    for (size_t number : llvm::seq(count)) {
      std::optional<int64_t> extent = b.indices.shapeOf(getOperand(0, number))[dim].getConstant();
      if (!extent)
        return failure();
      operands.push_back({start, *extent, locate(number)});
      start += *extent;
    }
    size_t stored = llvm::count_if(operands, [](const Operand &x) { return !x.views.empty(); });
    // Jobs pass over the rows one after another, and one nest takes each row once.
    bool isMany = count > kMaxShortOperands || isLong;
    bool hasTable = (stored == count && hasShortUnits()) ||
                    (isMany && stored > (isLong ? kMaxLongOperands : kMaxShortOperands / 2) &&
                     (isLong || rows == 1 || 4 * stored >= 3 * count));
    if (!hasTable && (rows != 1 || !isLong))
      return failure();

    SmallVector<Job> jobs;
    for (auto [number, operand] : llvm::enumerate(operands))
      if (!hasTable || operand.views.empty())
        jobs.push_back(planOperand(number));
    if (hasTable)
      jobs.push_back(planTable());
    emitJobs(b, jobs);
    return success();
  }

private:
  /// Where an operand's rows lie.
  struct View {
    int64_t pointer, offset, pitch;
  };
  struct Operand {
    /// Along the concatenated dimension.
    int64_t start, extent;
    /// One for each of `joins`, or none if any is computed.
    SmallVector<View, 1> views;
  };
  /// A row of a table: the first column and the number of columns, in units, and then the views.
  using Entry = SmallVector<int64_t>;
  /// Entries that share their code, in the order of their columns.
  struct Form {
    std::vector<Entry> entries;
    /// The first entry of each group of columns, and the end.
    SmallVector<int64_t> firsts;
  };

  /// Whether a few elements lie behind each place of a concatenate that is only stored. One nest
  /// would take those apart, while a table moves whole runs.
  bool hasShortUnits() {
    int64_t behind = *product(ArrayRef(shape).drop_front(dim + 1)).getConstant();
    return behind > 1 && behind < kMaxShortOperands &&
           columns >= kMinMovedRun * joins.front().getNumOperands() && stage.outputs.size() == 1 &&
           stage.outputs.front().tensor == joins.front();
  }

  Value getOperand(size_t join, size_t number) { return joins[join].getOperand(number); }

  SmallVector<View, 1> locate(size_t number) {
    SmallVector<View, 1> views;
    for (size_t join : llvm::seq(joins.size())) {
      Value operand = getOperand(join, number);
      Indices own = b.indices.shapeOf(operand);
      Indices matrix = {rows, product(ArrayRef(own).drop_front(dim))};
      Indices at = b.indices.counters(matrix);
      std::optional<Evaluator::Address> address = b.locate(operand, reshapeIndex(at, matrix, own));
      std::optional<int64_t> pitch = address ? address->offset.getStride(at[0]) : std::nullopt;
      std::optional<int64_t> offset =
          pitch ? (address->offset - at[0] * *pitch - at[1]).getConstant() : std::nullopt;
      if (!offset)
        return {};
      int64_t pointer = pointers.try_emplace(address->pointer, pointers.size()).first->second;
      views.push_back({pointer, *offset, *pitch});
    }
    return views;
  }

  /// The dry run of the outputs at `index`, for which the concatenates' elements are at hand.
  void traceOutputs(Trace &trace, ArrayRef<Index> index) {
    for (ConcatenateOp join : joins)
      trace.define(join, index);
    stage.traceOutputs(b, trace, shape, index);
  }

  Job planOperand(size_t number) {
    auto place = [=, this](ArrayRef<Index> index) {
      Indices moved(index);
      moved[dim] = moved[dim] + operands[number].start;
      return moved;
    };
    Nest nest(b.indices.shapeOf(getOperand(0, number)));
    nest.onlyStores = true;
    nest.visit = [=, this](ArrayRef<Index> index) {
      for (auto [join, op] : llvm::enumerate(joins))
        b.define(op, place(index), b.evaluate(getOperand(join, number), index));
      stage.storeOutputs(b, shape, place(index));
    };
    nest.trace = [=, this](Trace &trace, ArrayRef<Index> index) {
      for (size_t join : llvm::seq(joins.size()))
        trace.read(getOperand(join, number), index);
      traceOutputs(trace, place(index));
    };
    return planNest(b, stage, nest);
  }

  /// Keeps the dimensions after the concatenated one apart where the outputs tell them apart, as
  /// a broadcast does. Returns the instructions for one element.
  double chooseUnit() {
    Indices matrix = {rows, columns}, at = b.indices.counters(matrix);
    Trace trace(b.indices, [&](Value tensor) { return b.isBound(tensor); });
    traceOutputs(trace, reshapeIndex(at, matrix, shape));
    if (llvm::any_of(trace.computed, [&](const Index &x) { return !x.getStride(at[1]); }))
      unit.assign(shape.begin() + dim + 1, shape.end());
    unitSize = *product(unit).getConstant();
    return kElementCost + trace.cost / trace.getLanes(b.target.vectorBytes);
  }

  /// Cuts the operands in memory where a group of `groupSize` units ends.
  void fillForms(int64_t groupSize, int64_t groups) {
    int64_t scale = columns / *shape[dim].getConstant() / unitSize;
    auto isColumn = [&](const Operand &x) {
      return x.extent * scale * unitSize == 1 && !x.views.empty() &&
             llvm::all_of(x.views, [](const View &view) { return view.pitch == 1; });
    };
    Form bundles, others;
    auto add = [&](Form &form, ArrayRef<Operand> members, int64_t skipped, int64_t count) {
      Entry &entry = form.entries.emplace_back();
      entry = {members.front().start * scale + skipped, count};
      for (const Operand &member : members)
        for (const View &view : member.views)
          entry.append({view.pointer, view.offset + skipped * unitSize, view.pitch});
    };
    for (ArrayRef<Operand> rest = operands; !rest.empty();) {
      if (rest.size() >= kBundle && llvm::all_of(rest.take_front(kBundle), isColumn)) {
        add(bundles, rest.take_front(kBundle), 0, 1);
        rest = rest.drop_front(kBundle);
        continue;
      }
      const Operand &operand = rest.consume_front();
      int64_t length = operand.views.empty() ? 0 : operand.extent * scale;
      for (int64_t skipped = 0, count; skipped < length; skipped += count) {
        // A short operand stays whole, in the group where it begins.
        count = length <= groupSize
                    ? length
                    : std::min(length - skipped,
                               groupSize - (operand.start * scale + skipped) % groupSize);
        add(others, operand, skipped, count);
      }
    }

    std::map<int64_t, Form> byLength;
    std::set<int64_t> lengths;
    for (const Entry &entry : others.entries)
      lengths.insert(entry[1]);
    for (const Entry &entry : others.entries) {
      bool hasOwnCode =
          lengths.size() <= kMaxLengths || (rows != 1 && entry[1] * unitSize <= kShortRun);
      byLength[hasOwnCode ? entry[1] : 0].entries.push_back(entry);
    }
    llvm::append_range(forms, llvm::make_second_range(byLength));
    if (!bundles.entries.empty())
      forms.push_back(std::move(bundles));
    for (Form &form : forms)
      for (int64_t group : llvm::seq_inclusive<int64_t>(0, groups))
        form.firsts.push_back(
            llvm::partition_point(form.entries,
                                  [&](const Entry &x) { return x[0] < group * groupSize; }) -
            form.entries.begin());
  }

  /// The member of `numbers` at a run-time position.
  Index lookUp(ArrayRef<int64_t> numbers, const Index &position) {
    if (std::optional<int64_t> known = position.getConstant())
      return numbers[*known];
    Interval range{*llvm::min_element(numbers), *llvm::max_element(numbers)};
    if (range.min == range.max)
      return range.min;
    Value table =
        DataOp::create(b, getPointerType(), cast<ElementsAttr>(b.getI64TensorAttr(numbers)));
    return b.indices.variable(range, emitLoad(b, table, b.emit(position), b.getI64Type()));
  }

  Type getPointerType() { return LLVM::LLVMPointerType::get(b.getContext()); }

  Value getSlot(const Index &number) {
    return LLVM::GEPOp::create(b, getPointerType(), getPointerType(), pointerTable,
                               ValueRange(b.emit(number)));
  }

  /// Emits `block` of the rows of entry `number`.
  void emitEntry(const Form &form, const Index &number, const contraction::Span &block) {
    constexpr size_t kFirstView = 2, kViewFields = 3;
    Indices fields;
    for (size_t field : llvm::seq(form.entries.front().size()))
      fields.push_back(lookUp(
          llvm::map_to_vector(form.entries, [&](const Entry &x) { return x[field]; }), number));
    size_t members = (fields.size() - kFirstView) / kViewFields / joins.size();
    Values bases;
    for (size_t field = kFirstView; field < fields.size(); field += kViewFields)
      bases.push_back(LLVM::LoadOp::create(b, getPointerType(), getSlot(fields[field])));

    Indices own = {block.count, fields[1]}, whole = {rows, columns / unitSize};
    llvm::append_range(own, unit);
    llvm::append_range(whole, unit);
    auto place = [&](ArrayRef<Index> index, size_t member) {
      Indices moved(index);
      moved[0] = block.begin + index[0];
      moved[1] = fields[0] + int64_t(member) + index[1];
      return reshapeIndex(moved, whole, shape);
    };
    auto getOffset = [&](size_t view, ArrayRef<Index> index) {
      ArrayRef<Index> place = ArrayRef(fields).slice(kFirstView + view * kViewFields, kViewFields);
      return place[1] + (block.begin + index[0]) * place[2] +
             linearize(index.drop_front(), ArrayRef(own).drop_front());
    };
    Nest nest(own);
    nest.onlyStores = true;
    nest.mayMakeTasks = false;
    nest.prefersVectors = members > 1;
    nest.visit = [&](ArrayRef<Index> index) {
      for (size_t member : llvm::seq(members)) {
        for (auto [join, op] : llvm::enumerate(joins)) {
          size_t view = member * joins.size() + join;
          b.define(op, place(index, member),
                   b.load(bases[view], getOffset(view, index), getElementTypeOrSelf(op.getType())));
        }
        stage.storeOutputs(b, shape, place(index, member));
      }
    };
    nest.trace = [&](Trace &trace, ArrayRef<Index> index) {
      for (size_t member : llvm::seq(members)) {
        for (auto [join, op] : llvm::enumerate(joins))
          trace.accesses.push_back(
              {{op, getOffset(member * joins.size() + join, index)}, 1, /*isWrite=*/false, 1});
        traceOutputs(trace, place(index, member));
      }
    };
    emitNest(b, stage, nest);
  }

  /// A task takes some blocks of rows through one group of columns.
  Job planTable() {
    pointerTable = b.scratch(int64_t(pointers.size() * sizeof(void *)));
    for (auto [pointer, number] : pointers)
      LLVM::StoreOp::create(b, pointer, getSlot(number));

    double instructions = estimate(rows) * (columns * chooseUnit() + operands.size() * kRunCost);
    int64_t wanted = countTasks(instructions);
    int64_t blockRows = std::clamp<int64_t>(
        llvm::bit_floor(uint64_t(std::min(kBlockElements / columns, estimate(rows) / wanted))),
        kMinBlockRows, kMaxBlockRows);
    auto blocks = int64_t(std::ceil(estimate(rows) / blockRows));
    int64_t blocksPerTask = llvm::divideCeilSigned(blocks, wanted), units = columns / unitSize;
    // Groups are whole cache lines, and long enough for an operand's run to repay its entry.
    int64_t granule = unitSize == 1 ? int64_t(kLongRun) : 1;
    int64_t groupSize = llvm::alignTo(
        llvm::divideCeilSigned(units, llvm::divideCeilSigned(wanted, blocks)), granule);
    Indices grid = {ceilDiv(rows, blockRows * blocksPerTask), ceilDiv(units, groupSize)};
    fillForms(groupSize, *grid[1].getConstant());

    auto emit = [=, this](const Index &task) {
      Indices at = delinearize(task, grid);
      Index first = at[0] * blocksPerTask;
      b.loop(first, min(first + blocksPerTask, ceilDiv(rows, blockRows)), [&](const Index &block) {
        contraction::Span span(rows, blockRows, block);
        for (const Form &form : forms)
          b.loop(lookUp(form.firsts, at[1]), lookUp(form.firsts, at[1] + 1),
                 [&](const Index &number) { emitEntry(form, number, span); });
      });
    };
    return {product(grid), instructions, emit};
  }

  Evaluator &b;
  const Stage &stage;
  /// The concatenates that are cut at the same places.
  SmallVector<ConcatenateOp> joins;
  size_t dim;
  Indices shape;
  Index rows;
  int64_t columns = 0;
  SmallVector<Operand> operands;

  /// The table counts columns in arrays of this shape.
  Indices unit;
  int64_t unitSize = 1;
  llvm::MapVector<Value, int64_t> pointers;
  Value pointerTable;
  std::vector<Form> forms;
};
} // namespace

LogicalResult tenon::emitByOperands(Evaluator &b, const Stage &stage) {
  if (!stage.optimize || stage.rows)
    return failure();
  SmallVector<ConcatenateOp> found = findConcatenates(b, stage);
  return found.empty() ? failure() : OperandEmitter(b, stage, found).run();
}
