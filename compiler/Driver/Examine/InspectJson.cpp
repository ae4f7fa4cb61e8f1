#include "Base/Support/Json.h"
#include "tenon/Inspection.h"

using namespace llvm;
using namespace tenon;

/// Names from a model may hold any bytes, and JSON only UTF-8.
static json::Value encode(const std::string &text) { return encodeText(text); }

template <typename T>
static json::Value encode(const std::vector<T> &items);

static json::Value encode(const BoundArgument &argument) {
  return json::Object{{"name", encode(argument.name)},
                      {"type", encode(argument.type)},
                      {"tensor", encodeUnlessEmpty(argument.tensor)}};
}

static json::Value encode(const NamedOp::Decline &decline) {
  return json::Object{{"claimant", encode(decline.claimant.str())},
                      {"reason", encode(decline.reason)}};
}

static json::Value encode(const NamedOp &op) {
  return json::Object{{"name", encode(op.name)},
                      {"version", op.version},
                      {"location", encode(op.location)},
                      {"declines", encode(op.declines)},
                      {"handled_by", op.handledBy ? encode(op.handledBy->str()) : nullptr}};
}

static json::Value encode(const Rule::Match &match) {
  return json::Object{{"op", encode(match.op)}, {"location", encode(match.location)}};
}

static json::Value encode(const Rule &rule) {
  return json::Object{{"name", encode(rule.name)},
                      {"location", encode(rule.location)},
                      {"matches", encode(rule.matches)}};
}

static json::Value encode(const KernelReport::Product &product) {
  return json::Object{{"tile_rows", product.tileRows},
                      {"tile_columns", product.tileColumns},
                      {"row_block", product.rowBlock},
                      {"column_block", product.columnBlock},
                      {"depth_block", product.depthBlock},
                      {"depth_parts", product.depthParts},
                      {"lhs", product.lhs},
                      {"rhs", product.rhs},
                      {"is_transposed", product.isTransposed}};
}

static json::Value encode(const KernelReport::Reason &reason) {
  return json::Object{{"topic", reason.topic},
                      {"code", reason.code},
                      {"text", reason.text},
                      {"subjects", encode(reason.subjects)},
                      {"is_slow", reason.isSlow}};
}

static json::Value encode(const KernelReport &kernel) {
  return json::Object{{"name", encode(kernel.name)},
                      {"kind", kernel.kind},
                      {"signature", encode(kernel.signature)},
                      {"origin", encode(kernel.origin)},
                      {"sites", kernel.sites},
                      {"operations", kernel.operations},
                      {"bytes", kernel.bytes},
                      {"is_slow", kernel.isSlow()},
                      {"vector_width", kernel.vectorWidth},
                      {"tasks", kernel.tasks},
                      {"lane_loads", kernel.laneLoads},
                      {"lane_stores", kernel.laneStores},
                      {"lane_share", kernel.laneShare},
                      {"schedules", encode(kernel.schedules)},
                      {"products", encode(kernel.products)},
                      {"reasons", encode(kernel.reasons)}};
}

template <typename T>
static json::Value encode(const std::vector<T> &items) {
  json::Array array;
  for (const T &item : items)
    array.push_back(encode(item));
  return array;
}

json::Value tenon::toJSON(const Inspection &inspection) {
  const std::optional<Inspection::Compiled> &compiled = inspection.compiled;
  return json::Object{
      {"function", encode(inspection.function)},
      {"error", encodeUnlessEmpty(inspection.error)},
      {"cpu", compiled ? encode(compiled->cpu) : nullptr},
      {"devices", compiled ? json::Value(compiled->devices) : nullptr},
      {"kernel_count", compiled ? json::Value(compiled->kernelCount) : nullptr},
      {"workspace_bytes", compiled ? json::Value(compiled->workspaceBytes) : nullptr},
      {"kernels", encode(inspection.kernels)},
      {"bound", encode(inspection.bound)},
      {"named_ops", inspection.namedOps ? encode(*inspection.namedOps) : nullptr},
      {"rules", encode(inspection.rules)}};
}
