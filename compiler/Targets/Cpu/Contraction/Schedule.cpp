// A product is scheduled in steps, each of which takes the earlier ones as given: how rhs is read,
// the register tile, how lhs is read, the depth of a block, and last the blocks that are tasks.
#include "Targets/Cpu/Contraction/Schedule.h"

#include "Core/Ops/Prepacking.h"
#include "Core/Ops/Steering.h"
#include "Targets/Cpu/Contraction/Traits.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;

namespace tenon::contraction {
namespace {

/// With this few rows, copying rhs costs more than it saves.
constexpr int64_t kFewRows = 12;
/// A dot instruction for integers gains so much that this many rows repay the copy.
constexpr int64_t kMinIntegerDotRows = 4;
/// A shorter depth leaves too much of its last word empty.
constexpr int64_t kMinDotDepth = 8;
/// Each row of a tile may need an address register.
constexpr int64_t kMaxTileRows = 8;
constexpr int64_t kFirstLevelBytes = 32 << 10;
/// A task's sums and its block of lhs have to share the second-level cache, which is larger in
/// processors with wider vectors.
constexpr int64_t kMaxRowBlock = 528, kMaxColumnBlock = 512, kMaxSumVectors = 8192;
/// What the narrowest group of rhs may fill, with 64-byte vectors and with shorter ones. That sets
/// the depth of a block, and so the order of a sum, which must not follow the size of a cache.
constexpr int64_t kWideGroupBytes = 36 << 10, kNarrowGroupBytes = 24 << 10;
/// The steps of a tile between two turns of prefetching, and the sums that a tile needs for that.
constexpr int64_t kDepthPiece = 16, kMinSumsForPieces = 8;
/// Vectors along the depth read this many columns again for each strip, from the second level.
constexpr int64_t kMaxRereadColumns = 32;
/// Partial sums have to stay in the last-level cache.
constexpr int64_t kMaxPartialBytes = 4 << 20;
constexpr int64_t kMaxParts = 64;
/// Lines that lie further apart crowd into a few sets of a cache, and are gone before their reuse.
constexpr int64_t kMaxStrideBytes = 512;
/// An rhs that is read in place, or the rows of lhs that it meets, may fill this much of the
/// first-level cache.
constexpr int64_t kResidentBytes = kFirstLevelBytes / 2;
/// From these sizes on, rhs and the result are far enough away to be prefetched.
constexpr int64_t kFarRhsBytes = 4 * kFirstLevelBytes, kFarResultBytes = 8 * kFirstLevelBytes;
/// A tile of this depth runs long enough to hide the fetching of its results.
constexpr int64_t kLongDepth = 32;
/// Up to this depth, lhs is read too briefly to repay packing it.
constexpr int64_t kShortDepth = 8;
/// Such a product waits for its stores, which drain best to a few rows at a time.
constexpr int64_t kMaxWrittenRows = 4;
/// The shortest stretch of the depth that repays a loop of its own.
constexpr int64_t kMinSegment = 16;
/// The depth of a block of packed rhs, with up to `kSomeRows` rows and with more.
constexpr int64_t kSomeRows = 64, kShallowBlock = 128, kDeepBlock = 256;
/// The rows of rhs that the processor follows as streams.
constexpr int64_t kStreams = 16;
/// The vectors across a tile, with few rows and with many.
constexpr int64_t kMaxWideTileVectors = 12, kMaxTileVectors = 4;

// The model of one step of a tile, in cycles.
constexpr double kMultipliesPerCycle = 2;
/// Until a sum is ready again.
constexpr double kSumLatency = 4;
/// A load of the operand that stays in the first-level cache, and of the one that passes through.
constexpr double kNearLoad = 0.1, kFarLoad = 0.35;
/// An edge tile is more code to compile, so it must gain these factors.
constexpr double kRowEdgePenalty = 1.015, kColumnEdgePenalty = 1.015;

// The model of a task, in rough cycles for each vector from the caches beyond the first.
constexpr double kReadLhs = 1, kPackLhs = 7, kGatherLhs = 24;
constexpr double kReadRhs = 1, kReadPanels = 3, kPackRhs = 4;
constexpr double kStoreSums = 2, kStorePartialSums = 14;
/// Cycles to start a new stream in memory, when rhs is streamed and when it is not.
constexpr double kRestartStream = 60, kRestartRun = 10;
/// Cycles to start a member of the batch, a task, and the pass that adds partial sums.
constexpr double kStartMember = 20, kStartTask = 200, kStartSecondPass = 1000;
constexpr double kPartialSumsPerCycle = 32;
/// The tasks by which the last core ends after the others, on average.
constexpr double kImbalance = 0.25;
/// The cores of the machines that one schedule must serve, and how much each machine counts.
constexpr std::pair<int, double> kMachines[] = {{2, 1.0}, {8, 0.08}, {32, 0.008}};
/// The run-time numbers of rows that one schedule must serve.
constexpr int64_t kLikelyRows[] = {32, 128, 1024, 8192};

// Why rhs is not read from panels that were packed while compiling.
constexpr Reason kConvertedPanels{Reason::Packing, "converted-weight",
                                  "the weight is converted for many rows, which is done once in "
                                  "each call, while packing it again"};
constexpr Reason kTooFewRows{
    Reason::Packing, "too-few-rows",
    "so few rows use the right operand that copying it would cost more than it saves"};
constexpr Reason kSmallRhs{Reason::Packing, "small-operand",
                           "the right operand fits the first-level cache as it is"};

int64_t divideUp(int64_t x, int64_t y) { return llvm::divideCeilSigned(x, y); }
int64_t roundUp(int64_t x, int64_t unit) { return divideUp(x, unit) * unit; }

int64_t typicalSize(const Axes &axes) {
  return static_cast<int64_t>(std::clamp(estimate(axes.size()), 1.0, 0x1p60));
}

class Scheduler {
public:
  explicit Scheduler(const Product &p)
      : p(p), context(p.b.indices), bytes(getBytes(p.element)), batch(typicalSize(p.batch)),
        rows(typicalSize(p.rows)), columns(typicalSize(p.columns)), depth(typicalSize(p.depth)),
        asked(TileSizes::of(p.result.getDefiningOp())) {}

  Schedule run() {
    chooseUnit();
    chooseRhsAccess();
    s.alongDepth ? chooseDepthTile() : chooseColumnTile();
    s.sharesRhsBlocks = s.rhs == Schedule::Panels || (s.panelStride && rows > s.tileRows);
    chooseColumnUnit();
    chooseLhsAccess();
    gathersLhs = s.lhs == Schedule::Rows && !p.depth.isContiguous(context, p.lhs.offset);
    chooseLhsLanes();
    chooseDepthBlock();
    p.stage.rows ? followRowKernel() : chooseTasks();
    chooseGroup();
    // Only a large result is outside the cache, and only a long tile hides its fetching.
    s.prefetchesEpilogue = !p.stage.rows && s.parts == 1 && !hasFewRows() && depth >= kLongDepth &&
                           double(batch) * rows * columns * bytes >= kFarResultBytes;
    return s;
  }

private:
  static bool isStatic(const Axes &axes) { return axes.size().getConstant().has_value(); }
  bool hasFewRows() const { return isStatic(p.rows) && rows <= kFewRows && s.unit.steps == 1; }
  double rhsBytes() const { return double(columns) * depth * bytes; }

  /// Whether a vector of words along the depth is at even steps in `operand`.
  bool hasEvenWords(const Operand &operand, const DotUnit &unit) const {
    std::optional<Axes::Run> run = p.depth.findRun(context, operand.offset);
    return run && (run->isWhole || mod(run->extent, p.width * unit.steps) == 0);
  }

  /// A dot instruction needs rhs packed into words.
  void chooseUnit() {
    bool repaysPacking = rows > kFewRows || (p.element.isInteger() && rows >= kMinIntegerDotRows &&
                                             columns >= p.width);
    std::optional<DotUnit> unit = DotUnit::find(p);
    if (!unit || asked || !repaysPacking || depth < kMinDotDepth || !hasEvenWords(p.lhs, *unit) ||
        !hasEvenWords(p.rhs, *unit))
      return;
    s.unit = *unit;
    depth = divideUp(depth, unit->steps);
  }

  bool usesLanes() const {
    return multipliesByLane(p) || (p.b.target.isAArch64() && s.unit.steps > 1);
  }

  void chooseRhsAccess() {
    std::optional<int64_t> across = p.columns.findStride(context, p.rhs.offset);
    std::optional<int64_t> down = p.depth.findStride(context, p.rhs.offset);
    if (down == p.getPanelWidth())
      s.panelStride = p.columns.findPanelStride(context, p.rhs.offset, *down).value_or(0);
    s.prefetchesRhs =
        p.rhs.pointer && (across || s.panelStride) && down && batch * rhsBytes() >= kFarRhsBytes;
    s.alongDepth = hasFewRows() && down == 1 && depth >= p.width / 2;
    bool isContiguous = down && isStatic(p.columns) && (across == 1 || columns == 1);
    bool isSmall = isContiguous && s.unit.steps == 1 && isStatic(p.depth) &&
                   p.rhs.element == p.element &&
                   double(depth) * std::abs(*down) * bytes <= kResidentBytes;
    s.streamsRhs = isContiguous && hasFewRows() && !isSmall && !s.alongDepth;
    // Many rows would convert each element many times.
    bool isPacked = s.panelStride && s.unit.steps == 1 &&
                    (hasFewRows() || (p.rhs.pointer && p.rhs.element == p.element));
    s.rhs =
        s.alongDepth || s.streamsRhs || isSmall || isPacked ? Schedule::InPlace : Schedule::Panels;
    if (!isPacked)
      s.whyNotPrepacked = s.rhs == Schedule::InPlace ? (isSmall ? &kSmallRhs : &kTooFewRows)
                          : s.panelStride            ? &kConvertedPanels
                                                     : &kPackedEachCall;
    s.streamsFewRows =
        !asked && !isStatic(p.rows) && isStatic(p.columns) && isStatic(p.depth) &&
        (s.panelStride || (s.rhs == Schedule::Panels && (isContiguous || down == 1)));
  }

  void chooseDepthTile() {
    // The fewer the strips, the fewer the passes over rhs.
    int64_t sums = p.b.target.vectorRegisters * 3 / 4, maxRows = sums >= 24 ? kMaxTileRows : 3;
    s.tileRows = divideUp(rows, divideUp(rows, maxRows));
    while (!dividesBlock(s.tileRows))
      --s.tileRows;
    s.tileColumns =
        std::min({s.tileRows == 1 ? int64_t(8) : int64_t(4), sums / s.tileRows, p.width, columns});
  }

  /// The cycles that one step in depth takes.
  double tileCycles(int64_t height, int64_t vectors) const {
    if (height == 0 || vectors == 0)
      return 0;
    bool holdsRhs = !usesLanes() && (s.rhs == Schedule::Panels || rows > kSomeRows);
    auto [near, far] = holdsRhs ? std::pair(vectors, height) : std::pair(height, vectors);
    return std::max(height * vectors / kMultipliesPerCycle, kSumLatency) + kNearLoad * near +
           kFarLoad * far;
  }

  double tilingCycles(const Schedule &plan) const {
    int64_t height = plan.tileRows, vectors = plan.tileColumns / p.width;
    int64_t down = plan.padsRows ? roundUp(rows, height) : rows;
    int64_t across = roundUp(divideUp(columns, p.width), plan.padsColumns ? vectors : 1);
    int64_t edgeRows = down % height, edgeVectors = across % vectors;
    auto strip = [&](int64_t stripRows) {
      int64_t whole = across / vectors;
      return whole * tileCycles(stripRows, vectors) + tileCycles(stripRows, edgeVectors);
    };
    int64_t strips = down / height;
    return (strips * strip(height) + strip(edgeRows)) * (edgeRows ? kRowEdgePenalty : 1) *
           (edgeVectors ? kColumnEdgePenalty : 1);
  }

  /// Rows of lhs that lie whole pages apart compete for the same few ways of the first-level cache,
  /// so a lower and wider tile is faster.
  bool rowsShareCacheSets() const {
    constexpr int64_t kPageBytes = 4096;
    int64_t stride = p.rows.findStride(context, p.lhs.offset).value_or(0);
    return !hasFewRows() && p.lhs.pointer && stride != 0 &&
           stride * getBytes(p.lhs.element) % kPageBytes == 0;
  }

  /// Whether tiles of `size` fill the blocks that were asked for. One block may end in an edge.
  static bool fillsBlock(int64_t size, int64_t block, const Axes &axes) {
    return block % size == 0 || (isStatic(axes) && block >= typicalSize(axes));
  }

  bool dividesBlock(int64_t height) const {
    return p.stage.rows ? chooseRowBlock(rows) % height == 0
                        : fillsBlock(height, asked.rows, p.rows);
  }

  void chooseColumnTile() {
    bool fuses =
        s.unit.steps > 1 ? s.unit.accumulates : p.b.target.hasFma && isa<FloatType>(p.element);
    int64_t registers = p.b.target.vectorRegisters - (fuses ? 1 : 2);
    int64_t maxRows = isStatic(p.rows) ? std::min(rows, kMaxTileRows) : kMaxTileRows;
    if (depth <= kShortDepth && !hasFewRows() && columns >= kMaxTileVectors * p.width)
      maxRows = std::min(maxRows, kMaxWrittenRows);
    if (rowsShareCacheSets())
      maxRows = std::min(maxRows, p.b.target.vectorRegisters / 4);
    int64_t maxVectors = std::min<int64_t>(divideUp(columns, p.width),
                                           hasFewRows() ? kMaxWideTileVectors : kMaxTileVectors);
    // Half a panel would leave half of each cache line to a later tile.
    int64_t unit = s.panelStride && hasFewRows() ? p.getPanelWidth() / p.width : 1;
    double best = std::numeric_limits<double>::infinity();
    for (int64_t height = 1; height <= maxRows; ++height)
      for (int64_t vectors = unit; vectors <= maxVectors && dividesBlock(height); vectors += unit) {
        int64_t held = usesLanes() ? height : std::min(height, vectors);
        if (height * vectors + held > registers ||
            !fillsBlock(vectors * p.width, asked.columns, p.columns))
          continue;
        Schedule plan = s;
        plan.tileRows = height;
        plan.tileColumns = vectors * p.width;
        for (auto [padsRows, padsColumns] :
             {std::pair(false, false), {true, false}, {false, true}, {true, true}}) {
          plan.padsRows = padsRows && isStatic(p.rows) && rows % height != 0;
          plan.padsColumns = padsColumns && isStatic(p.columns) && s.rhs == Schedule::Panels &&
                             columns % plan.tileColumns != 0;
          if (double cycles = tilingCycles(plan); cycles < best) {
            best = cycles;
            s = plan;
          }
        }
      }
  }

  /// Whether several strips read rhs, and so should take a few of its columns at a time.
  bool hasGroups() const { return s.sharesRhsBlocks || (s.alongDepth && rows > s.tileRows); }

  /// A group of columns should hold whole steps of the epilogue too, and a pair of cache lines.
  void chooseColumnUnit() {
    int64_t both = std::lcm(s.tileColumns, p.epilogue.width);
    while (!s.alongDepth && both * bytes < 2 * kCacheLine)
      both *= 2;
    // Tiles of an odd width would end each block with a part of a vector.
    bool isShared = hasGroups() || (s.alongDepth && s.tileColumns == 3);
    columnUnit =
        isShared && columns > s.tileColumns && asked.columns % both == 0 ? both : s.tileColumns;
  }

  int64_t maxDepthBlock() const {
    if (asked.depth != 0)
      return asked.depth;
    if (s.alongDepth)
      return kResidentBytes / bytes / s.tileRows;
    // Each panel is one stream.
    if (s.panelStride && !s.sharesRhsBlocks)
      return kResidentBytes / bytes / s.tileRows;
    // Few enough rows of rhs at a time that the processor follows each as a stream.
    if (s.streamsRhs && columns > s.tileColumns)
      return kStreams;
    // With few rows to share each block of rhs, fetching it matters more than reloading the sums.
    int64_t limit = rows <= kSomeRows ? kShallowBlock : kDeepBlock;
    int64_t groupBytes = p.b.target.vectorBytes == 64 ? kWideGroupBytes : kNarrowGroupBytes;
    int64_t fitting = groupBytes / bytes / columnUnit / kDepthPiece * kDepthPiece;
    return s.sharesRhsBlocks ? std::clamp(fitting, kDepthPiece, limit) : limit;
  }

  /// Whether the offset is one part for the row plus one for the depth.
  bool isSeparable(const Index &offset) const {
    Index top = p.rows.at(offset, 0);
    return offset - top == p.depth.at(offset, 0) - p.depth.at(top, 0);
  }

  /// A length that divides `run` and suits a depth block.
  std::optional<int64_t> findSegment(const Axes::Run &run) const {
    std::optional<int64_t> extent = run.extent.getConstant();
    if (!extent)
      return std::nullopt;
    int64_t length = std::min(*extent, maxDepthBlock());
    while (*extent % length != 0 || asked.depth % length != 0)
      --length;
    return length == *extent || length >= kMinSegment ? std::optional(length) : std::nullopt;
  }

  void chooseLhsAccess() {
    std::optional<Axes::Run> down = p.depth.findRun(context, p.lhs.offset);
    std::optional<Axes::Run> across = p.rows.findRun(context, p.lhs.offset);
    s.lhs = !s.alongDepth && across && across->stride == 1 ? Schedule::Panels : Schedule::Rows;
    if (!p.lhs.pointer || p.lhs.element != (s.unit.lhs ? s.unit.lhs : p.element) || !down ||
        !isSeparable(p.lhs.offset))
      return;
    if (s.alongDepth || s.unit.steps > 1) {
      if (down->isWhole && down->stride == 1 && mod(p.depth.size(), s.unit.steps) == 0)
        s.lhs = Schedule::InPlace;
      return;
    }
    bool isReused = columns > s.tileColumns && depth > kShortDepth && !hasFewRows();
    if (isReused && std::abs(down->stride) * bytes > kMaxStrideBytes)
      return;
    if (std::optional<int64_t> segment = down->isWhole ? 0 : findSegment(*down)) {
      s.lhs = Schedule::InPlace;
      s.segment = *segment;
    }
  }

  void chooseLhsLanes() {
    if (!usesLanes() || s.alongDepth)
      return;
    if (s.lhs == Schedule::Panels)
      s.lhsLanes = Schedule::LanesInRows;
    else if (s.lhs == Schedule::Rows || p.depth.findRun(context, p.lhs.offset)->stride == 1)
      s.lhsLanes = Schedule::LanesInDepth;
  }

  /// The sizes to choose among: the one that was asked for, or else those that cut `axes` evenly.
  static SmallVector<int64_t> listBlocks(int64_t wanted, const Axes &axes, int64_t unit,
                                         int64_t limit) {
    int64_t extent = typicalSize(axes);
    if (wanted == 0)
      return evenBlocks(extent, unit, limit);
    return {isStatic(axes) && wanted >= extent ? roundUp(extent, unit) : wanted};
  }

  void chooseDepthBlock() {
    int64_t unit = s.segment      ? s.segment
                   : s.alongDepth ? 8 * p.width
                   : s.streamsRhs ? 4
                                  : kDepthPiece;
    s.depthBlock = asked.depth != 0    ? listBlocks(asked.depth, p.depth, unit, 0).front()
                   : isStatic(p.depth) ? evenBlocks(depth, unit, maxDepthBlock()).front()
                                       : roundUp(maxDepthBlock(), unit);
    bool hasPieces = !s.alongDepth && s.depthBlock <= kDeepBlock &&
                     s.tileRows * s.tileColumns >= kMinSumsForPieces * p.width &&
                     (s.segment == 0 || s.segment >= kDepthPiece);
    s.depthPiece = !hasPieces ? s.depthBlock : s.segment ? s.segment : kDepthPiece;
  }

  /// The cycles of one task of `plan` for one member of the batch.
  double taskCycles(const Schedule &plan) const {
    double m = std::min(plan.rowBlock, rows), n = std::min(plan.columnBlock, columns);
    double k = std::min(plan.blocksPerPart * plan.depthBlock, depth);
    double multiply = m * n * k / kMultipliesPerCycle;
    double fetchLhs = m * k *
                      (s.lhs == Schedule::InPlace ? kReadLhs
                       : gathersLhs               ? kGatherLhs
                                                  : kPackLhs);
    double fetchRhs = n * k *
                      (s.rhs == Schedule::Panels || hasFewRows() ? kPackRhs
                       : s.panelStride                           ? kReadPanels
                                                                 : kReadRhs);
    double sums = m * n * (kStoreSums + (plan.parts > 1 ? kStorePartialSums : p.epilogue.cost / 2));
    // Each broken row of rhs or of the result starts a new stream.
    double breaks = n < columns && !s.alongDepth
                        ? (m + (s.panelStride || s.sharesRhsBlocks ? 0 : k)) *
                              (s.streamsRhs ? kRestartStream : kRestartRun)
                        : 0;
    return (multiply + fetchLhs + fetchRhs + sums) / p.width + breaks + kStartMember;
  }

  /// The cycles that all cores spend, waiting included, averaged over small and large machines.
  double weigh(const Schedule &plan) const {
    double tasks = double(divideUp(batch, plan.batchBlock)) * divideUp(rows, plan.rowBlock) *
                   divideUp(columns, plan.columnBlock) * plan.parts;
    double task = taskCycles(plan) * plan.batchBlock + kStartTask;
    // Parts need a second pass, which runs the epilogue and which every core waits for.
    double results = plan.parts > 1 ? double(batch) * rows * columns : 0;
    double serial =
        plan.parts > 1 ? kStartSecondPass + plan.parts * results / kPartialSumsPerCycle : 0;
    double finish = results / p.width * p.epilogue.cost / 2;
    double cycles = 0;
    for (auto [cores, weight] : kMachines)
      cycles +=
          weight * (cores * ((std::ceil(tasks / cores) + kImbalance) * task + serial) + finish);
    return cycles;
  }

  /// A part of the first-level cache is left to lhs and the sums.
  int64_t maxGroupColumns() const {
    int64_t fitting =
        getFirstLevelBytes(p.b.target) * 3 / 4 / bytes / std::min(s.depthBlock, depth);
    return std::max<int64_t>((s.alongDepth ? kMaxRereadColumns : fitting) / columnUnit, 1) *
           columnUnit;
  }

  /// The widths of a block to choose among, the largest first.
  SmallVector<int64_t> listWidths() const {
    if (!hasGroups())
      return listBlocks(asked.columns, p.columns, columnUnit,
                        kResidentBytes / bytes / std::min(rows, kFewRows));
    int64_t group = maxGroupColumns();
    SmallVector<int64_t> widths;
    if (asked.columns == 0 && columns > group)
      widths = evenBlocks(columns, group, kMaxColumnBlock);
    widths.append(listBlocks(asked.columns, p.columns, columnUnit, group));
    return widths;
  }

  void chooseGroup() {
    s.groupColumns = hasGroups() ? std::min(s.columnBlock, maxGroupColumns()) : s.columnBlock;
    while (s.columnBlock % s.groupColumns != 0)
      s.groupColumns -= columnUnit;
    // Where the depth is short, stores take much of the time. A few drain during the next tile.
    int64_t slice = std::lcm(s.tileColumns, p.epilogue.width);
    bool isShort = isStatic(p.depth) && depth <= std::min(s.depthBlock, 2 * kLongDepth) &&
                   !s.alongDepth && !hasFewRows() && s.groupColumns % slice == 0;
    while (slice * bytes < 2 * kCacheLine && s.groupColumns % (2 * slice) == 0)
      slice *= 2;
    s.sliceColumns = isShort ? slice : s.groupColumns;
  }

  bool fitsSums(int64_t height, int64_t width) const {
    return asked || depth <= s.depthBlock || width <= maxGroupColumns() ||
           height * width * bytes <= std::max<int64_t>(p.b.target.vectorBytes, 32) * kMaxSumVectors;
  }

  /// The row kernel has made the tasks.
  void followRowKernel() {
    s.blocksPerPart = divideUp(depth, s.depthBlock);
    s.rowBlock = chooseRowBlock(rows);
    s.columnBlock = listWidths().front();
  }

  /// Takes the blocks that lose least, in proportion, over few rows and many.
  void chooseTasksForAnyRows(ArrayRef<int64_t> widths) {
    s.parallel = s.evensRows = true;
    s.batchBlock = std::clamp<int64_t>(kTaskCycles / taskCycles(s), 1, batch);
    Schedule plan = s;
    double best = std::numeric_limits<double>::infinity();
    for (int64_t height : evenBlocks(kMaxRowBlock, s.tileRows, kMaxRowBlock))
      for (int64_t width : widths) {
        plan.rowBlock = height;
        plan.columnBlock = width;
        // An odd number of tasks would leave a core idle.
        bool mayBeOdd = !isStatic(p.batch) || !isStatic(p.columns) ||
                        divideUp(batch, s.batchBlock) * divideUp(columns, width) % 2 != 0;
        double rowCycles = taskCycles(plan) * s.batchBlock / std::min(height, rows);
        plan.minPairedRows =
            mayBeOdd ? std::max<int64_t>(kParallelCycles / 2 / rowCycles, s.tileRows) : 0;
        double loss = 0;
        for (int64_t count : kLikelyRows) {
          llvm::SaveAndRestore supposed(rows, count);
          Schedule even = plan;
          even.rowBlock = *plan.countStripsPerBlock(count).getConstant() * s.tileRows;
          loss += std::log(weigh(even));
        }
        if (loss < best && fitsSums(height, width)) {
          best = loss;
          s = plan;
        }
      }
  }

  void chooseTasks() {
    int64_t blocks = divideUp(depth, s.depthBlock);
    s.blocksPerPart = blocks;
    SmallVector<int64_t> heights = listBlocks(asked.rows, p.rows, s.tileRows, kMaxRowBlock);
    SmallVector<int64_t> widths = listWidths();
    s.rowBlock = heights.front();
    s.columnBlock = widths.front();
    if (!isStatic(p.rows) && asked.rows == 0)
      return chooseTasksForAnyRows(widths);
    bool isKnown =
        isStatic(p.batch) && isStatic(p.rows) && isStatic(p.columns) && isStatic(p.depth);
    double total =
        taskCycles(s) * batch * divideUp(rows, s.rowBlock) * divideUp(columns, s.columnBlock);
    s.parallel = !isKnown || total >= kParallelCycles;
    if (!s.parallel)
      return;
    s.batchBlock = std::clamp<int64_t>(kTaskCycles / taskCycles(s), 1, batch);

    double resultBytes = double(batch) * rows * columns * bytes;
    int64_t maxParts =
        isKnown ? std::clamp<int64_t>(kMaxPartialBytes / resultBytes, 1, kMaxParts) : 1;
    Schedule plan = s;
    double best = std::numeric_limits<double>::infinity();
    for (int64_t parts = 1; parts <= std::min(maxParts, blocks); parts += parts < 8 ? 1 : parts / 4)
      for (int64_t height : heights)
        for (int64_t width : widths) {
          plan.blocksPerPart = divideUp(blocks, parts);
          plan.parts = divideUp(blocks, plan.blocksPerPart);
          plan.rowBlock = height;
          plan.columnBlock = width;
          if (double cycles = weigh(plan); cycles < best && fitsSums(height, width)) {
            best = cycles;
            s = plan;
          }
        }
  }

  const Product &p;
  IndexContext &context;
  int64_t bytes, batch, rows, columns, depth;
  TileSizes asked;
  /// Blocks and groups of columns are multiples of this.
  int64_t columnUnit = 1;
  /// Whether lhs is packed an element at a time.
  bool gathersLhs = false;
  Schedule s;
};

} // namespace

Index Schedule::countStripsPerBlock(const Index &rows) const {
  Index blocks = max(ceilDiv(rows, rowBlock), 1);
  if (minPairedRows != 0)
    blocks = max(blocks, min(ceilDiv(blocks, 2) * 2, floorDiv(rows, minPairedRows)));
  return max(ceilDiv(ceilDiv(rows, tileRows), blocks), 1);
}

SmallVector<int64_t> evenBlocks(int64_t extent, int64_t unit, int64_t limit) {
  int64_t units = divideUp(extent, unit);
  SmallVector<int64_t> sizes;
  for (int64_t size = std::clamp<int64_t>(limit / unit, 1, units); size >= 1; --size) {
    size = divideUp(units, divideUp(units, size));
    sizes.push_back(size * unit);
  }
  return sizes;
}

int64_t chooseRowBlock(int64_t rows) {
  // Most heights of a tile divide the unit.
  constexpr int64_t kUnit = 24, kLimit = 144;
  return evenBlocks(rows, kUnit, kLimit).front();
}

bool multipliesByLane(const Product &p) {
  return p.b.target.isAArch64() && isa<FloatType>(p.element);
}

void orient(Product &p) {
  // The result is contiguous along the columns, so they keep the vectors unless they are few.
  std::optional<int64_t> columns = p.columns.size().getConstant();
  TileSizes asked = TileSizes::of(p.result.getDefiningOp());
  // A long depth repays results that are stored one by one, and so may fill more of a vector.
  bool isDeep = typicalSize(p.depth) >= kDeepBlock && !DotUnit::find(p);
  int64_t few = isDeep ? std::min(p.width * 3 / 4, kFewRows) : p.width / 2;
  if (!p.stage.rows && asked.rows == 0 && asked.columns == 0 && columns && *columns <= few &&
      typicalSize(p.rows) > (*columns == 1 ? 1 : 2 * p.width)) {
    std::swap(p.rows, p.columns);
    std::swap(p.lhs, p.rhs);
    p.isTransposed = true;
  }
  // With few rows, and columns enough, rhs is most of what is read.
  bool followsRhs =
      typicalSize(p.rows) <= kFewRows && typicalSize(p.columns) >= typicalSize(p.rows);
  p.depth.sortBy(followsRhs ? p.rhs.offset : p.lhs.offset);
}

Schedule chooseSchedule(const Product &product) { return Scheduler(product).run(); }

void describe(const Product &p, const Schedule &s) {
  if (!p.b.observer)
    return;
  p.b.noteWidth(p.width);
  if (s.whyNotPrepacked)
    p.b.decline(*s.whyNotPrepacked);
  const char *rhs = s.rhs != Schedule::InPlace ? "packed"
                    : s.panelStride            ? "prepacked"
                    : s.streamsRhs             ? "streamed"
                                               : "in_place";
  KernelReport::Product product{s.tileRows,
                                s.tileColumns,
                                s.rowBlock,
                                s.columnBlock,
                                s.depthBlock * s.unit.steps,
                                s.parts,
                                s.lhs == Schedule::InPlace ? "in_place" : "packed",
                                rhs,
                                p.isTransposed};
  // The phases of a convolution often have the same schedule.
  std::vector<KernelReport::Product> &products = p.b.observer->report.products;
  if (!llvm::is_contained(products, product))
    products.push_back(std::move(product));
}

} // namespace tenon::contraction
