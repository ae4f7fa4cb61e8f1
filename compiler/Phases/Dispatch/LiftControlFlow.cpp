#include "Phases/Dispatch/LiftControlFlow.h"

#include "Phases/Dispatch/Scalars.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tenon;

using Values = SmallVector<Value>;

namespace {
class Lifter {
public:
  explicit Lifter(Operation *op) : op(op), b(op->getLoc(), op) {}

  void lift(scf::IfOp choice) {
    auto lifted = stablehlo::IfOp::create(b, getBoxTypes(op->getResultTypes()),
                                          box(b, choice.getCondition()));
    for (auto [from, to] : llvm::zip_equal(op->getRegions(), lifted->getRegions()))
      fill(to, {}, [&](ValueRange) { return from.empty() ? Values() : splice(from.front(), {}); });
    replace(lifted->getResults());
  }

  void lift(scf::ForOp loop) {
    Values initial = {loop.getLowerBound()};
    llvm::append_range(initial, loop.getInitArgs());
    auto predicate = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult : arith::CmpIPredicate::slt;
    auto goesOn = [&](ValueRange carried) {
      return Values{arith::CmpIOp::create(b, predicate, carried[0], loop.getUpperBound())};
    };
    ValueRange results = createLoop(initial, goesOn, [&](ValueRange carried) {
      Values next = splice(*loop.getBody(), carried);
      next.insert(next.begin(), arith::AddIOp::create(b, carried[0], loop.getStep()));
      return next;
    });
    replace(results.drop_front());
  }

  /// StableHLO's condition passes nothing on, so the loop carries what the first region gives.
  void lift(scf::WhileOp loop) {
    auto runFirstRegion = [&](ValueRange arguments) {
      IRMapping values;
      values.map(loop.getBeforeArguments(), arguments);
      for (Operation &inner : loop.getBeforeBody()->without_terminator())
        b.clone(inner, values);
      return llvm::map_to_vector(loop.getConditionOp()->getOperands(),
                                 [&](Value value) { return values.lookupOrDefault(value); });
    };
    auto goesOn = [](ValueRange carried) { return Values{carried[0]}; };
    ValueRange results =
        createLoop(runFirstRegion(loop.getInits()), goesOn, [&](ValueRange carried) {
          return runFirstRegion(splice(*loop.getAfterBody(), carried.drop_front()));
        });
    replace(results.drop_front());
  }

private:
  using Body = function_ref<Values(ValueRange)>;

  static SmallVector<Type> getBoxTypes(TypeRange types) {
    return llvm::map_to_vector(types, getBoxType);
  }

  Values boxAll(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value value) { return box(b, value); });
  }

  Values unboxAll(ValueRange boxed, TypeRange types) {
    Values values;
    for (auto [value, type] : llvm::zip_equal(boxed, types))
      values.push_back(unbox(b, value, type));
    return values;
  }

  void fill(Region &region, TypeRange types, Body body) {
    OpBuilder::InsertionGuard guard(b);
    Block *block = b.createBlock(&region, {}, getBoxTypes(types),
                                 SmallVector<Location>(types.size(), b.getLoc()));
    stablehlo::ReturnOp::create(b, boxAll(body(unboxAll(block->getArguments(), types))));
  }

  ValueRange createLoop(ValueRange initial, Body goesOn, Body body) {
    auto loop = stablehlo::WhileOp::create(b, getBoxTypes(initial.getTypes()), boxAll(initial));
    fill(loop.getCond(), initial.getTypes(), goesOn);
    fill(loop.getBody(), initial.getTypes(), body);
    return loop->getResults();
  }

  /// Moves the ops of `block` to the builder, and returns what it yields.
  Values splice(Block &block, ValueRange arguments) {
    for (auto [argument, value] : llvm::zip_equal(block.getArguments(), arguments))
      argument.replaceAllUsesWith(value);
    b.getBlock()->getOperations().splice(b.getInsertionPoint(), block.getOperations(),
                                         block.begin(), std::prev(block.end()));
    return block.back().getOperands();
  }

  void replace(ValueRange boxed) {
    op->replaceAllUsesWith(unboxAll(boxed, op->getResultTypes()));
    op->erase();
  }

  Operation *op;
  ImplicitLocOpBuilder b;
};
} // namespace

LogicalResult tenon::liftControlFlow(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<scf::IfOp, scf::ForOp, scf::WhileOp>([](auto control) {
        Lifter(control).lift(control);
        return success();
      })
      .Default([](Operation *other) {
        return emitError(other->getLoc())
               << "a handler put StableHLO or a call inside '" << other->getName()
               << "'; of upstream's ops, only scf.if, scf.for and scf.while may hold them";
      });
}
