// Random programs of updates, aliases and control flow must compute in buffers what they mean as
// values.
#include "Backend.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <functional>
#include <map>
#include <random>

using namespace tenon;
using namespace tenon::test;
using llvm::formatv;

namespace {

using Array = std::vector<uint64_t>;
using Values = std::map<std::string, Array>;
using Step = std::function<void(Values &)>;

/// Two sizes, so that the arena has holes to fill.
constexpr int kLengths[] = {4, 20};

struct Tensor {
  std::string name;
  int length;
  std::string type() const { return formatv("tensor<{0}xi64>", length); }
};
using Tensors = std::vector<Tensor>;

template <typename Part>
std::string list(const Tensors &tensors, Part part) {
  return llvm::join(llvm::map_to_vector(tensors, [&](auto &t) { return std::invoke(part, t); }),
                    ", ");
}
std::string names(const Tensors &tensors) { return list(tensors, &Tensor::name); }
std::string types(const Tensors &tensors) { return list(tensors, &Tensor::type); }

void assign(Values &values, const Tensors &targets, const Tensors &sources) {
  std::vector<Array> copies;
  for (const Tensor &source : sources)
    copies.push_back(values.at(source.name));
  for (size_t i = 0; i < targets.size(); ++i)
    values[targets[i].name] = copies[i];
}

/// Both kernels give out[i] = 3 * a[i] + b[(i + 1) % 4] + 1, so any overlap of operands shows.
/// `mix` writes a new tensor, and `poke` updates the first three elements of `a`.
std::pair<std::string, std::string> writeKernels() {
  std::string symbols, code;
  for (int n : kLengths)
    for (int m : kLengths)
      for (bool isPoke : {false, true}) {
        std::string name = formatv("@{0}_{1}_{2}", isPoke ? "poke" : "mix", n, m);
        // The planner sees from a body which arguments a result may replace: `a`, but not `b`.
        symbols += formatv(R"(tenon.kernel {0} loop {{
        ^bb0(%a: tensor<{1}xi64>, %b: tensor<{2}xi64>):
          %0 = stablehlo.slice %b [1:2] : (tensor<{2}xi64>) -> tensor<1xi64>
          %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (tensor<1xi64>) -> tensor<{1}xi64>
          %2 = stablehlo.add %a, %1 : tensor<{1}xi64>
          tenon.yield %2 : tensor<{1}xi64>
        }
        )",
                           name, n, m);
        code += formatv(R"(func.func private {0}(%a: !llvm.ptr, %b: !llvm.ptr{1}) {{
          %0 = arith.constant 0 : i64
          %1 = arith.constant 1 : i64
          %3 = arith.constant 3 : i64
          %n = arith.constant {2} : i64
          scf.for %i = %0 to %n step %1 : i64 {{
            %next = arith.addi %i, %1 : i64
            %j = arith.andi %next, %3 : i64
            %pa = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
            %pb = llvm.getelementptr %b[%j] : (!llvm.ptr, i64) -> !llvm.ptr, i64
            %po = llvm.getelementptr {3}[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
            %x = llvm.load %pa : !llvm.ptr -> i64
            %y = llvm.load %pb : !llvm.ptr -> i64
            %x3 = arith.muli %x, %3 : i64
            %y1 = arith.addi %y, %1 : i64
            %z = arith.addi %x3, %y1 : i64
            llvm.store %z, %po : i64, !llvm.ptr
          }
          return
        }
        )",
                        name, isPoke ? "" : ", %out: !llvm.ptr", isPoke ? 3 : n,
                        isPoke ? "%a" : "%out");
      }
  return {symbols, code};
}

/// Writes a program and, as steps, its meaning.
class Generator {
public:
  explicit Generator(unsigned seed) : random(seed) {}

  Step writeFunction(const Tensors &arguments, Tensors &results) {
    for (int i = 0, count = 2 + below(4); i < count; ++i)
      results.push_back(fresh(kLengths[below(2)]));
    Tensors returned;
    Step body = writeBlock(arguments, 0, results, returned);
    text = formatv("func.func @main({0}) -> ({1}) {{\n{2}return {3} : {1}\n}",
                   list(arguments, [](auto &t) { return t.name + ": " + t.type(); }),
                   types(results), text, names(returned));
    results = returned;
    return body;
  }

  std::string text;

private:
  int below(int limit) { return random() % limit; }
  std::string name() { return "%v" + std::to_string(serial++); }
  Tensor fresh(int length) { return {name(), length}; }

  Tensors freshLike(Tensors tensors) {
    for (Tensor &tensor : tensors)
      tensor.name = name();
    return tensors;
  }

  /// Favours recent tensors, so that many die where they are used.
  Tensor pick(const Tensors &scope, int length = 0) {
    for (size_t i = scope.size() - 1;; i = (i ? i : scope.size()) - 1)
      if ((!length || scope[i].length == length) && below(3) == 0)
        return scope[i];
  }

  Tensors pickSome(const Tensors &scope) {
    Tensors tensors(1 + below(4));
    for (Tensor &tensor : tensors)
      tensor = pick(scope);
    return tensors;
  }

  Step writeBlock(Tensors scope, int depth, const Tensors &like, Tensors &yielded) {
    std::vector<Step> steps;
    for (int count = depth ? below(5) : 10; count > 0; --count) {
      int kind = below(depth < 3 ? 11 : 7);
      steps.push_back(kind < 5    ? writeLaunch(scope, kind < 3)
                      : kind == 5 ? writeAlias(scope)
                      : kind == 6 ? writeSource(scope)
                      : kind < 9  ? writeChoice(scope, depth)
                                  : writeLoop(scope, depth));
    }
    for (const Tensor &tensor : like)
      yielded.push_back(pick(scope, tensor.length));
    return [=](Values &values) {
      for (const Step &step : steps)
        step(values);
    };
  }

  Step writeLaunch(Tensors &scope, bool isPoke) {
    Tensor a = pick(scope), b = pick(scope), out = scope.emplace_back(fresh(a.length));
    text += formatv("{0} = tenon.launch @{1}_{2}_{3}({4}) {5} : ({6}) -> {7}\n", out.name,
                    isPoke ? "poke" : "mix", a.length, b.length, names({a, b}),
                    isPoke ? "updates 1" : "", types({a, b}), a.type());
    return [=](Values &values) {
      Array result = values.at(a.name);
      for (int i = 0; i < (isPoke ? 3 : a.length); ++i)
        result[i] = 3 * result[i] + values.at(b.name)[(i + 1) % 4] + 1;
      values[out.name] = result;
    };
  }

  Step writeAlias(Tensors &scope) {
    Tensor source = pick(scope), alias = scope.emplace_back(fresh(source.length));
    text += formatv("{0} = tenon.reshape {1} : {2} to tensor<{3}x2xui32>\n"
                    "{4} = tenon.reshape {0} : tensor<{3}x2xui32> to {2}\n",
                    name(), source.name, source.type(), source.length, alias.name);
    return [=](Values &values) { assign(values, {alias}, {source}); };
  }

  std::string writeExtract(const Tensor &source) {
    std::string element = name();
    text += formatv("{0} = arith.constant 1 : index\n{1} = tensor.extract {2}[{0}] : {3}\n", name(),
                    element, source.name, source.type());
    return element;
  }

  Step writeSource(Tensors &scope) {
    Tensor source = pick(scope), out = scope.emplace_back(fresh(4));
    if (uint64_t value = below(200); value < 100) {
      text += formatv("{0} = tenon.constant dense<{1}> : {2}\n", out.name, value, out.type());
      return [=](Values &values) { values[out.name] = Array(4, value); };
    }
    std::string element = writeExtract(source);
    text += formatv("{0} = tensor.from_elements {1}, {1}, {1}, {1} : {2}\n", out.name, element,
                    out.type());
    return [=](Values &values) { values[out.name] = Array(4, values.at(source.name)[1]); };
  }

  Step writeChoice(Tensors &scope, int depth) {
    Tensor selector = pick(scope);
    Tensors results = freshLike(pickSome(scope));
    std::string element = writeExtract(selector), key = name();
    std::vector<std::string> headings = {"", "else"};
    if (below(2)) {
      text += formatv("{0} = arith.trunci {1} : i64 to i1\n{2} = scf.if {0} -> ({3})", key, element,
                      names(results), types(results));
    } else {
      headings = {"case 3", "case 2", "case 1", "default"};
      text += formatv("{0} = arith.trunci {1} : i64 to i2\n{2} = arith.index_castui {0} : i2 to "
                      "index\n{3} = scf.index_switch {2} -> {4}\n",
                      name(), element, key, names(results), types(results));
    }
    std::vector<std::pair<Step, Tensors>> branches(headings.size());
    for (auto &&[heading, branch] : llvm::zip(headings, branches)) {
      text += heading + " {\n";
      branch.first = writeBlock(scope, depth + 1, results, branch.second);
      text += formatv("scf.yield {0} : {1}\n}\n", names(branch.second), types(results));
    }
    llvm::append_range(scope, results);
    return [=](Values &values) {
      auto &[body, yielded] = branches[~values.at(selector.name)[1] % branches.size()];
      body(values);
      assign(values, results, yielded);
    };
  }

  Step writeLoop(Tensors &scope, int depth) {
    Tensors inits = pickSome(scope), carried = freshLike(inits), passed, yielded;
    int trips = below(5);
    std::string counter = name(), bodyCounter = name(), zero = name();
    text += formatv("{0} = arith.constant 0 : i64\n", zero);
    size_t start = text.size();

    // Most conditions pass the carried tensors on as they are.
    Tensors inner = scope;
    llvm::append_range(inner, carried);
    Step condition = [](Values &) {};
    if (below(4) == 0)
      condition = writeBlock(inner, 3, pickSome(inner), passed);
    else
      passed = carried;
    Tensors arguments = freshLike(passed), results = freshLike(passed);
    text += formatv("{0} = arith.constant {1} : i64\n{2} = arith.cmpi slt, {3}, {0} : i64\n"
                    "scf.condition({2}) {4}, {3} : {5}, i64\n} do {{\n^bb0({6}, {7}: i64):\n",
                    name(), trips, name(), counter, names(passed), types(passed),
                    list(arguments, [](auto &t) { return t.name + ": " + t.type(); }), bodyCounter);
    inner = scope;
    llvm::append_range(inner, arguments);
    Step body = writeBlock(inner, depth + 1, carried, yielded);
    text += formatv("{0} = arith.constant 1 : i64\n{1} = arith.addi {2}, {0} : i64\n"
                    "scf.yield {3}, {1} : {4}, i64\n}\n",
                    name(), name(), bodyCounter, names(yielded), types(yielded));

    std::string bindings;
    for (auto [argument, init] : llvm::zip(carried, inits))
      bindings += argument.name + " = " + init.name + ", ";
    text.insert(start,
                formatv("{0}, {1} = scf.while ({2}{3} = {4}) : ({5}, i64) -> ({6}, i64) {{\n",
                        names(results), name(), bindings, counter, zero, types(inits),
                        types(results)));
    llvm::append_range(scope, results);
    return [=](Values &values) {
      assign(values, carried, inits);
      for (int i = 0; condition(values), i < trips; ++i) {
        assign(values, arguments, passed);
        body(values);
        assign(values, carried, yielded);
      }
      assign(values, results, passed);
    };
  }

  std::mt19937 random;
  int serial = 0;
};

} // namespace

// --gtest_shuffle --gtest_repeat=N tries other programs.
TEST(Plan, RandomProgramsKeepTheirMeaning) {
  auto [kernels, kernelCode] = writeKernels();
  unsigned first =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 30 : 0;
  for (unsigned seed = first; seed < first + 30; ++seed) {
    Tensors arguments = {{"%x", 4}, {"%y", 20}}, results;
    Generator generator(seed);
    Step meaning = generator.writeFunction(arguments, results);
    SCOPED_TRACE(generator.text);
    Values values;
    std::mt19937_64 random(seed);
    for (const Tensor &argument : arguments)
      std::generate_n(std::back_inserter(values[argument.name]), argument.length, std::ref(random));
    meaning(values);

    Array x = values["%x"], y = values["%y"];
    std::vector<Array> found(results.size());
    std::vector<void *> buffers;
    for (auto [array, result] : llvm::zip(found, results)) {
      array.resize(result.length);
      buffers.push_back(array.data());
    }
    ASSERT_EQ(
        getMessage(loadFused(kernels + generator.text, kernelCode)
                       ->call({{TENON_I64, {4}, x.data()}, {TENON_I64, {20}, y.data()}}, buffers)),
        "");
    for (auto [array, result] : llvm::zip(found, results))
      ASSERT_EQ(array, values[result.name]) << result.name;
    ASSERT_EQ(x, values["%x"]);
    ASSERT_EQ(y, values["%y"]);
  }
}

TEST(Plan, LongChainNeedsTwoBuffers) {
  auto [program, kernelCode] = writeKernels();
  constexpr int kLength = 3000;
  program += "!t = tensor<4xi64>\nfunc.func @main(%0: !t) -> !t {\n";
  Array x = {1, 2, 3, 4}, expected = x, found(4);
  for (int i = 0; i < kLength; ++i) {
    program += formatv("%{0} = tenon.launch @mix_4_4(%{1}, %0) : (!t, !t) -> !t\n", i + 1, i);
    for (int j = 0; j < 4; ++j)
      expected[j] = 3 * expected[j] + x[(j + 1) % 4] + 1;
  }
  auto library = loadFused(program + formatv("return %{0} : !t }", kLength).str(), kernelCode);
  EXPECT_EQ(unwrap(library->prepare({{TENON_I64, {4}}})).workspaceBytes, 128);
  ASSERT_EQ(getMessage(library->call({{TENON_I64, {4}, x.data()}}, {found.data()})), "");
  EXPECT_EQ(found, expected);
}
