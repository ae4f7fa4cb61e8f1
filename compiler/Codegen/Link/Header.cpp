// The C header that goes with a library.
#include "Codegen/Link/Header.h"

#include "Base/Library/Elements.h"
#include "runtime/embedded.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace tenon;

using Tensor = FunctionInterface::Tensor;

/// Escapes whatever could end a comment, open one, or form a trigraph.
static std::string toCommentText(StringRef text) {
  std::string result;
  for (char c : text)
    result += isAlnum(c) || StringRef(" _.-").contains(c) ? std::string(1, c)
                                                          : "\\x" + toHex(StringRef(&c, 1));
  return result;
}

/// The letters and digits of `name`, with one underscore for each gap, since C++ reserves two.
static std::string joinWords(StringRef name) {
  std::string result;
  for (char c : name)
    if (isAlnum(c))
      result += c;
    else if (!result.empty() && result.back() != '_')
      result += '_';
  return StringRef(result).rtrim('_').str();
}

namespace {

/// Writes the typed functions for one function of the library.
class FunctionWriter {
public:
  FunctionWriter(const FunctionInterface &function, std::string prefix, raw_ostream &out)
      : function(function), prefix(std::move(prefix)), out(out) {
    taken.insert(this->prefix + "_function");
    for (auto [i, type] : enumerate(function.arguments)) {
      for (auto [extent, formula] : zip_equal(type.extents, type.formulas))
        if (extent == TENON_DYNAMIC && !symbols.contains(formula))
          symbols[formula] = takeName("dim", formula, symbols.size());
      bool isDonated = is_contained(function.donors, i);
      arguments.push_back(
          addParameter(isDonated ? "inout" : "in", function.argumentNames[i], i, type));
    }
    for (auto [i, type, donor] : enumerate(function.results, function.donors))
      results.push_back(donor >= 0 ? arguments[donor] : addParameter("out", "", i, type));
  }

  void write(StringRef finder) {
    out << "\n/* Describes the function \"" << toCommentText(function.name)
        << "\". Null, with context->error set, if it cannot be used. */\n"
        << "static inline const tenon_function *" << prefix
        << "_function(tenon_context *context) {\n  return " << finder << "(context, UINT64_C(0x"
        << utohexstr(function.hash(), /*LowerCase=*/true) << "));\n}\n";

    out << "\n/* Gives the size that context->workspace must have. */\n";
    open("prepare", {"size_t *workspace_bytes"});
    close("prepare", "NULL, workspace_bytes");

    out << "\n/* Runs the function. */\n";
    open("call", parameters);
    out << "  const void *const arguments[] = " << formatArray(arguments) << ";\n"
        << "  void *const results[] = " << formatArray(results) << ";\n";
    close("call", "arguments, results");
  }

private:
  /// A parameter's role comes first, so that its name is no keyword or macro.
  std::string takeName(StringRef role, StringRef given, size_t position) {
    std::string words = joinWords(given);
    std::string name = role.str() + "_" + (words.empty() ? std::to_string(position) : words);
    while (!taken.insert(name).second)
      name += "_" + std::to_string(position);
    return name;
  }

  /// Returns the parameter's name.
  std::string addParameter(StringRef role, StringRef given, size_t position, const Tensor &type) {
    std::string words = joinWords(given), name = takeName(role, given, position);
    parameters.push_back(formatv("{0}{1} *{2} /* {3}{4} */", role == "in" ? "const " : "",
                                 getElementCType(type.element), name,
                                 given == words ? "" : toCommentText(given) + ": ", type.str()));
    return name;
  }

  /// C allows no empty array.
  static std::string formatArray(ArrayRef<std::string> elements) {
    return "{" + (elements.empty() ? "NULL" : join(elements, ", ")) + "}";
  }

  void open(StringRef operation, ArrayRef<std::string> last) {
    out << "static inline tenon_status " << prefix << "_" << operation
        << "(\n    tenon_context *context";
    for (const std::string &name : make_second_range(symbols))
      out << ",\n    int64_t " << name;
    for (const std::string &parameter : last)
      out << ",\n    " << parameter;
    out << ") {\n  const tenon_function *function = " << prefix << "_function(context);\n";
    if (symbols.empty())
      return;
    SmallVector<std::string> shapes;
    for (auto [i, type] : enumerate(function.arguments)) {
      bool isDynamic = is_contained(type.extents, TENON_DYNAMIC);
      shapes.push_back(isDynamic ? "shape" + std::to_string(i) : "NULL");
      std::vector<std::string> extents;
      for (const std::string &formula : type.formulas)
        extents.push_back(symbols.contains(formula) ? symbols.lookup(formula) : formula);
      if (isDynamic)
        out << "  const int64_t " << shapes.back() << "[] = " << formatArray(extents) << ";\n";
    }
    out << "  const int64_t *const shapes[] = " << formatArray(shapes) << ";\n";
  }

  void close(StringRef operation, StringRef lastArguments) {
    out << "  if (!function)\n    return TENON_UNUSABLE;\n  return function->" << operation
        << "(function, context, " << (symbols.empty() ? "NULL" : "shapes") << ", " << lastArguments
        << ");\n}\n";
  }

  const FunctionInterface &function;
  std::string prefix;
  raw_ostream &out;
  /// The parameter for each extent symbol.
  MapVector<StringRef, std::string> symbols;
  StringSet<> taken;
  std::vector<std::string> parameters, arguments, results;
};

} // namespace

static constexpr StringLiteral kFirstWords = "/* Generated by Tenon for the processor ";

/// The header's mark: two words that follow from its prefix, and two from its exact symbol.
static std::string formatMark(const Exports &exports) {
  uint64_t name = xxh3_64bits(exports.prefix), own = xxh3_64bits(exports.exact);
  return formatv("{0:x}, {1:x}, {2:x}, {3:x}", Hi_32(name), Lo_32(name), Hi_32(own), Lo_32(own));
}

/// In these, @ stands for the prefix, $ for the exact symbol, and % for the mark.
static constexpr StringLiteral kOpening = R"(
#ifndef TENON_HEADER_$
#define TENON_HEADER_$

#ifdef __cplusplus
extern "C" {
#endif

/* tenon_query, under a name that comes from the library's file. */
const tenon_library *tenon_query_@(uint32_t abi_version, const char **error);

/* Leaves this header's mark, as an ELF note, in each program or library that uses it. */
static inline void tenon_mark_@(void) {
  __asm__(".pushsection .note.tenon.mark, \"a\"\n.balign 4\n.long 6, 16, 3\n"
          ".asciz \"Tenon\"\n.balign 4\n.long %\n.popsection");
}
)";

/// Only a reference that is not weak takes a member out of an archive.
static constexpr StringLiteral kOpenStatic = R"(
/* The same, under a name that only the library of this very header has. */
extern const tenon_library *(*const $)(uint32_t, const char **);

static inline const tenon_library *tenon_open_@(const char **error) {
  tenon_mark_@();
  return $(TENON_ABI_VERSION, error);
}
)";

/// A linker takes only one of two shared libraries that have one SONAME. Without PIC, a weak
/// variable that is missing has an address all the same, and holds null.
static constexpr StringLiteral kOpenShared = R"(
/* The same, under a name that only the library of this very header has. */
extern const tenon_library *(*const $)(uint32_t, const char **)
    __attribute__((weak));

/* Elf64_Phdr, the start of dl_phdr_info, and dl_iterate_phdr, without <link.h>'s many names. */
typedef struct tenon_segment_@ {
  uint32_t type, flags;
  uint64_t offset, address, physical_address, file_bytes, memory_bytes, alignment;
} tenon_segment_@;
typedef struct tenon_object_@ {
  uintptr_t base;
  const char *name;
  const tenon_segment_@ *segments;
  uint16_t segment_count;
} tenon_object_@;
int tenon_search_process_@(int (*)(tenon_object_@ *, size_t, void *), void *)
    __asm__("dl_iterate_phdr");

/* Whether a note of `object` has the mark of another header of this name. */
static inline int tenon_has_namesake_@(tenon_object_@ *object, size_t size, void *unused) {
  const uint32_t note_type = 4, own[] = {%};
  const tenon_segment_@ *segment = object->segments;
  for ((void)size, (void)unused; segment != object->segments + object->segment_count; ++segment) {
    const uint32_t *word = (const uint32_t *)(object->base + segment->address);
    uint64_t left = segment->type == note_type ? segment->file_bytes : 0;
    for (; left >= sizeof own; left -= sizeof *word, ++word)
      if (word[0] == own[0] && word[1] == own[1] && (word[2] != own[2] || word[3] != own[3]))
        return 1;
  }
  return 0;
}

/* Another library may take the place of that one, unless it could be another header's. */
static inline const tenon_library *tenon_open_@(const char **error) {
  static int is_alone;
  tenon_mark_@();
  if (&$ && $)
    return $(TENON_ABI_VERSION, error);
  if (!__atomic_load_n(&is_alone, __ATOMIC_RELAXED) &&
      !tenon_search_process_@(tenon_has_namesake_@, NULL))
    __atomic_store_n(&is_alone, 1, __ATOMIC_RELAXED);
  if (__atomic_load_n(&is_alone, __ATOMIC_RELAXED))
    return tenon_query_@(TENON_ABI_VERSION, error);
  *error = "the program was built with two different headers named @, and lacks the library of "
           "one; compile each model to a name of its own, and build the program again";
  return NULL;
}
)";

static constexpr StringLiteral kFind = R"(
static inline void tenon_report_@(tenon_context *context, const char *error) {
  size_t length = 0;
  for (; error[length] && length + 1 < sizeof context->error; ++length)
    context->error[length] = error[length];
  context->error[length] = '\0';
}

static inline const tenon_function *tenon_find_@(tenon_context *context, uint64_t hash) {
  const char *error = NULL;
  const tenon_library *library = tenon_open_@(&error);
  int32_t i = 0;
  for (; library && i < library->function_count; ++i)
    if (library->functions[i]->signature_hash == hash)
      return library->functions[i];
  if (library)
    error = "the header of @ is stale: its library has no function of this name and "
            "signature; build the program again with the library's own header";
  tenon_report_@(context, error);
  return NULL;
}
)";

static constexpr StringLiteral kLoadWeights = R"(
/* Reads the weights from `path`. Without this, the first use of a function looks for their file in
 * the folder of the library, or of the program if the library is static. */
static inline tenon_status @_load_weights(tenon_context *context, const char *path) {
  const char *error = NULL;
  const tenon_library *library = tenon_open_@(&error);
  if (library && library->load_weights)
    return library->load_weights(context, path);
  tenon_report_@(context, library ? "the library of @ has its weights embedded" : error);
  return TENON_UNUSABLE;
}
)";

static constexpr StringLiteral kClosing = R"(
#ifdef __cplusplus
}
#endif

#endif
)";

bool tenon::isGeneratedHeader(StringRef text) { return text.starts_with(kFirstWords); }

std::string tenon::writeHeader(const LibraryInterface &library, const Exports &exports,
                               bool isStatic) {
  std::string text, prefix = exports.prefix, mark = formatMark(exports);
  raw_string_ostream out(text);
  auto expand = [&](StringRef pattern) {
    for (const char &c : pattern)
      out << (c == '@'   ? StringRef(prefix)
              : c == '$' ? StringRef(exports.exact)
              : c == '%' ? StringRef(mark)
                         : StringRef(&c, 1));
  };
  out << kFirstWords << toCommentText(library.cpu) << ".\n";
  if (!library.weightsFile.empty())
    out << " * The weights are in " << toCommentText(library.weightsFile) << ".\n";
  out << " * The functions to call are at the end of this file. */\n\n"
      << StringRef(tenon_runtime_header.bytes, tenon_runtime_header.size);
  expand(kOpening);
  expand(isStatic ? kOpenStatic : kOpenShared);
  expand(kFind);
  if (!library.weightsFile.empty())
    expand(kLoadWeights);
  for (const FunctionInterface &function : library.functions)
    FunctionWriter(function, library.functions.size() == 1 ? prefix : prefix + "_" + function.name,
                   out)
        .write("tenon_find_" + prefix);
  expand(kClosing);
  return text;
}
