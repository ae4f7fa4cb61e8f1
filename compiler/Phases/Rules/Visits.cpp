#include "Phases/Rules/Visits.h"

using namespace mlir;
using namespace tenon;

void Visits::noteMatch(Operation *op) {
  pending.clear();
  // At each depth, the walk has taken the next op before it visits this one.
  for (; op->getParentOp(); op = op->getParentOp())
    for (Operation *kept : {op->getNextNode(), op->getParentOp()})
      if (kept)
        pending[kept] = {kept->getBlock(), kept->getName().getIdentifier()};
}

bool Visits::areAllIn(Places places, Operation *program, bool mayMove) {
  program->walk([&](Operation *op) {
    if (auto place = places.find(op); place != places.end()) {
      auto [block, name] = place->second;
      if (name == op->getName().getIdentifier() && (mayMove || block == op->getBlock()))
        places.erase(place);
    }
    return places.empty() ? WalkResult::interrupt() : WalkResult::advance();
  });
  return places.empty();
}

LogicalResult Visits::endAction(Operation *action, Operation *program) {
  if (areAllIn(held[action], program, /*mayMove=*/false))
    return success();
  return emitError(action->getLoc(), "this action removed an op that follows or holds the matched "
                                     "one; collect the matches first, or match the last op");
}

void Visits::beginLoop(Operation *loop, ArrayRef<Operation *> ops) {
  Places &places = held[loop];
  for (Operation *op : ops)
    places[op] = {op->getBlock(), op->getName().getIdentifier()};
}

LogicalResult Visits::beginTrip(Operation *loop, ArrayRef<Operation *> ops, Operation *program) {
  Places places;
  for (Operation *op : ops)
    places[op] = held[loop].lookup(op);
  if (areAllIn(places, program, /*mayMove=*/true))
    return success();
  return emitError(loop->getLoc(), "an earlier trip erased an op that this loop has yet to visit");
}
