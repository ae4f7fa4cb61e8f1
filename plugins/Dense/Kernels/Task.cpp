#include "Task.h"

#include "runtime/native/host.h"

namespace tenon::dense {

void Task::spoil(Index buffer, Index member) const {
  Index partBytes = elementBytes / parts;
  for (Index i = 0; i < buffers[buffer].memberBytes / partBytes; ++i) {
    if (partBytes == sizeof(float))
      get<float>(buffer, member)[i] = Limits<float>::quiet_NaN();
    else
      get<double>(buffer, member)[i] = Limits<double>::quiet_NaN();
  }
}

void Task::share(Index end, double cycles, void *closure, tenon_task body) const {
  if (threads > 1 && cycles >= kLeastCyclesToShare)
    return tenon_parallel(frame, end, body, closure);
  for (Index i = 0; i < end; ++i)
    body(closure, i, 0);
}

/// Roughly, for one task.
static double estimateCycles(const Problem &problem, bool inLanes) {
  double k = problem.getShorter(), depth = problem.routine == Routine::Tridiagonal ? 8 : k;
  double elements = double(problem.rows) * (problem.columns + problem.sides);
  double vectors = elements * problem.parts / (inLanes ? 1 : problem.getLanes());
  if (problem.isSpectral())
    return vectors * (10 + 5 * k * problem.parts) + 100 * k * k;
  double steps = problem.routine == Routine::Tridiagonal ? problem.rows / 4.0 : k;
  return vectors * (6 + depth * problem.parts / 2) + 100 * steps;
}

static Index getElementBytes(XLA_FFI_DataType type) {
  if (type == XLA_FFI_DataType_C128)
    return 16;
  return type == XLA_FFI_DataType_F64 || type == XLA_FFI_DataType_C64 ? 8 : 4;
}

static Index multiply(const int64_t *begin, const int64_t *end) {
  Index product = 1;
  while (begin != end)
    product *= *begin++;
  return product;
}

static XLA_FFI_Error *refuseBatch(XLA_FFI_CallFrame *call, int dim, long long one,
                                  long long other) {
  char message[128];
  __builtin_snprintf(message, sizeof message,
                     "expects one batch, found the sizes %lld and %lld in dimension %d", one, other,
                     dim);
  XLA_FFI_Error_Create_Args args{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, message,
                                 XLA_FFI_Error_Code_INVALID_ARGUMENT};
  return call->api->XLA_FFI_Error_Create(&args);
}

namespace {
/// A batch, cut into groups that one task computes. Each running task has a slot of the scratch.
struct Batch {
  void run(Index share, Index slot, Index threads) const {
    Task task(problem, buffers, frame, threads);
    Index each = groups / shares, more = groups % shares;
    Index begin = share * each + lesser(share, more), end = begin + each + (share < more);
    for (Index group = begin; group < end && !task.isCancelled(); ++group) {
      task.start(group * groupSize, lesser(groupSize, count - group * groupSize),
                 scratch + slot * slotBytes, slotBytes);
      kernel(task);
    }
  }

  void runAll(Index slots) {
    constexpr double kCyclesInShare = 4000, kLeastCyclesToSplit = 4e6;
    double cycles = estimateCycles(problem, groupSize > 1);
    Index threads = frame->threads, abreast = lesser(groups, slots);
    if (abreast == 1 || (cycles >= kLeastCyclesToSplit && 2 * abreast <= threads))
      return run(0, 0, threads);
    if (threads == 1 || cycles * groups < kLeastCyclesToShare)
      return run(0, 0, 1);
    hasSlotPerThread = threads <= slots;
    shares =
        hasSlotPerThread ? Index(min(double(groups), cycles * groups / kCyclesInShare)) : abreast;
    auto body = [](void *closure, Index share, int32_t worker) {
      auto *batch = static_cast<Batch *>(closure);
      batch->run(share, batch->hasSlotPerThread ? worker : share, 1);
    };
    tenon_parallel(frame, shares, body, this);
  }

  Problem problem;
  const tenon_frame *frame;
  void (*kernel)(Task &);
  Task::Buffer buffers[6];
  char *scratch;
  Index count, groupSize, groups, slotBytes, shares = 1;
  bool hasSlotPerThread;
};
} // namespace

XLA_FFI_Error *handle(XLA_FFI_CallFrame *call, void (*single)(Task &), void (*inLanes)(Task &)) {
  Batch batch;
  Problem &problem = batch.problem;
  __builtin_memcpy(&problem, static_cast<XLA_FFI_Array *>(call->attrs.attrs[0])->data,
                   sizeof problem);
  auto getBuffer = [&](Index i) {
    Index operands = call->args.size;
    return static_cast<XLA_FFI_Buffer *>(i < operands ? call->args.args[i]
                                                      : call->rets.rets[i - operands]);
  };
  Index last = call->args.size + call->rets.size - 1, rank = problem.batchRank;
  const int64_t *extents = getBuffer(0)->dims;
  for (Index i = 0; i < last; ++i) {
    const XLA_FFI_Buffer &buffer = *getBuffer(i);
    for (Index dim = 0; dim < rank; ++dim)
      if (buffer.dims[dim] != extents[dim])
        return refuseBatch(call, dim, extents[dim], buffer.dims[dim]);
    Index elements = multiply(buffer.dims + rank, buffer.dims + buffer.rank);
    batch.buffers[i] = {static_cast<char *>(buffer.data), elements * getElementBytes(buffer.dtype)};
  }
  batch.count = multiply(extents, extents + rank);
  if (batch.count == 0)
    return nullptr;

  bool usesLanes = problem.usesLanes(batch.count);
  batch.frame = tenon_get_run(call->ctx)->frame;
  batch.kernel = usesLanes ? inLanes : single;
  batch.groupSize = usesLanes ? problem.getLanes() : 1;
  batch.groups = usesLanes ? divideUp(batch.count, batch.groupSize) : batch.count;
  batch.slotBytes = problem.getScratchBytes(usesLanes);
  auto *memory = static_cast<char *>(getBuffer(last)->data);
  batch.scratch = __builtin_align_up(memory, kVectorBytes);
  batch.runAll((memory + getBuffer(last)->dims[0] - batch.scratch) / batch.slotBytes);
  return nullptr;
}

} // namespace tenon::dense
