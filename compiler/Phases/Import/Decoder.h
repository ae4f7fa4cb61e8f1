#pragma once

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/IR/Builders.h"

namespace tenon {

/// Reads the fields of one bytecode entry. After the first failure every read gives an empty value,
/// so callers read all their fields and test once. No count in the file sizes an allocation.
class Decoder {
public:
  explicit Decoder(mlir::DialectBytecodeReader &reader) : reader(reader) {}

  explicit operator bool() const { return intact; }
  mlir::MLIRContext *context() const { return reader.getContext(); }

  /// Reports a malformed entry. The result converts to any null attribute or type.
  std::nullptr_t refuse(const llvm::Twine &why) {
    if (std::exchange(intact, false))
      reader.emitError(why);
    return nullptr;
  }

  uint64_t number() { return read(&Reader::readVarInt); }
  int64_t integer() { return read(&Reader::readSignedVarInt); }
  bool byte() { return read(&Reader::readBool); }
  llvm::StringRef string() { return read(&Reader::readString); }
  llvm::ArrayRef<char> blob() { return read(&Reader::readBlob); }
  mlir::Type type() { return read<mlir::Type>(&Reader::readType); }
  mlir::Attribute attribute() { return read<mlir::Attribute>(&Reader::readAttribute); }
  mlir::Attribute optionalAttribute() {
    return read<mlir::Attribute>(&Reader::readOptionalAttribute);
  }

  template <typename T>
  T attributeOf() {
    T result;
    intact = intact && succeeded(reader.readAttribute(result));
    return result;
  }

  template <typename Handle>
  mlir::FailureOr<Handle> resource() {
    mlir::FailureOr<Handle> handle = reader.readResourceHandle<Handle>();
    intact = intact && succeeded(handle);
    return handle;
  }

  llvm::APInt bits(unsigned width) {
    mlir::FailureOr<llvm::APInt> value;
    if (intact)
      value = reader.readAPIntWithKnownWidth(width);
    intact = succeeded(value);
    return value.value_or(llvm::APInt(width, 0));
  }

  llvm::APFloat real(const llvm::fltSemantics &semantics) {
    return {semantics, bits(llvm::APFloat::getSizeInBits(semantics))};
  }
  double real64() { return real(llvm::APFloat::IEEEdouble()).convertToDouble(); }

  /// A count, then that many of what `element` reads.
  template <typename Element>
  auto list(Element element) {
    llvm::SmallVector<std::invoke_result_t<Element, Decoder &>> result;
    for (uint64_t left = number(); intact && left; --left)
      result.push_back(std::invoke(element, *this));
    return result;
  }
  llvm::SmallVector<int64_t> integers() { return list(&Decoder::integer); }
  llvm::SmallVector<mlir::Type> types() { return list(&Decoder::type); }
  llvm::SmallVector<mlir::Attribute> attributes() { return list(&Decoder::attribute); }

  /// `T::get(context, fields...)`, or null if a field could not be read.
  template <typename T, typename... Fields>
  T make(const Fields &...fields) {
    return intact ? T::get(context(), fields...) : T();
  }

  /// Reads `fields` in order, as the arguments of a call would not be, and makes a `T` of them.
  template <typename T, typename... Fields>
  T decode(Fields... fields) {
    std::tuple<std::invoke_result_t<Fields, Decoder &>...> values{std::invoke(fields, *this)...};
    return std::apply([this](const auto &...value) { return this->make<T>(value...); }, values);
  }

  /// `T::getChecked(fields...)`, for a `T` that verifies its fields.
  template <typename T, typename... Fields>
  T makeChecked(const Fields &...fields) {
    auto emitError = [&] { return reader.emitError(); };
    T result = intact ? T::getChecked(emitError, fields...) : T();
    intact = bool(result);
    return result;
  }

private:
  using Reader = mlir::DialectBytecodeReader;

  template <typename T>
  T read(mlir::LogicalResult (Reader::*method)(T &)) {
    T value{};
    intact = intact && succeeded((reader.*method)(value));
    return intact ? value : T{};
  }

  Reader &reader;
  bool intact = true;
};

} // namespace tenon
