#pragma once

#include <npuq/ir/violation.hpp>
#include <npuq/readers/tflite/flatbuffer.hpp>
#include <npuq/readers/tosa/schema.hpp>

// The classes of this reader are templates over the list of operators that they read for, although they only make
// nodes. That way a model from a .tflite file instantiates none of them.
namespace npuq::tosa {

using schema::code;
using tflite::table;

/// One operator of the file, with the positions of its tensors.
struct operation {
    code what = code::unknown;
    int index = 0;  ///< in the file
    list<int> inputs;
    int output = 0;
};

/// The main block of a TOSA file as it is written. Its tensors are those of `g`, and so are its shapes, as constants
/// of int64. An extent that the file leaves open is -1, or 1 in an input.
template <class Operators>
class block {
  public:
    constexpr block(byte_view bytes, violations& found) : file_{bytes}, found_(found) {
        read({file_, file_.follow(0)});
    }

    block(const block&) = delete;
    block& operator=(const block&) = delete;

    /// Says whether all is well so far. What was read from a damaged file means nothing, so that replaces any fault.
    constexpr bool sound() {
        if (file_.damaged)
            found_ = {{"file", format("the file is cut short or damaged: it refers to data past its end")}};
        return found_.empty();
    }

    /// Only the first fault is reported.
    constexpr void fail(const operation& o, const auto&... parts) {
        if (found_.empty())
            found_.add({"tosa", format(parts...), {}, o.index, schema::operators[static_cast<int>(o.what)].name});
    }

    constexpr bool within(i64 count, i64 limit, std::string_view what) {
        if (count > limit) refuse("the model has ", count, ' ', what, ", above the limit of ", limit);
        return count <= limit;
    }

    constexpr const tensor_info& tensor(int index) const { return g.tensors[index]; }
    constexpr element_type type_of(int index) const { return g.tensors[index].type; }

    /// The operator that computes a tensor, or else one that is `code::unknown`.
    constexpr const operation& producer(int index) const {
        return index < producers_.size() && producers_[index] != node::absent ? operations[producers_[index]] : none_;
    }

    constexpr table attributes(const operation& o) const {
        return stored_operators_[o.index].child(schema::operation::attribute);
    }

    /// An attribute that is `count` numbers within `range`. They are 1 after a fault.
    constexpr shape numbers(const operation& o, int field, int count, interval range, std::string_view what) {
        const byte_view stored = attributes(o).vector(field, tflite::width_of<i32>);
        shape values;
        bool fits = stored.size == count * tflite::width_of<i32>;
        for (int i = 0; i < count; ++i) {
            fits = fits && range.contains(stored.element<i32>(i));
            values.add(fits ? stored.element<i32>(i) : 1);
        }
        if (!fits) fail(o, "its ", what, " must be ", count, " numbers from ", range.low, " to ", range.high);
        return values;
    }

    /// Whether an input is a constant of `count` values. Otherwise that is a fault.
    constexpr bool expect_constant(const operation& o, int input, int count, std::string_view what) {
        const tensor_info& t = tensor(o.inputs[input]);
        if (!t.is_constant) fail(o, "its ", what, " must be constant");
        else if (t.elements() != count) fail(o, "its ", what, " must have ", count, " values, but has ", t.elements());
        return t.is_constant && t.elements() == count;
    }

    /// An input that is one constant of a type. It is 0 after a fault.
    constexpr int scalar(const operation& o, int input, element_type type, std::string_view what) {
        const tensor_info& t = tensor(o.inputs[input]);
        if (t.type != type) fail(o, "its ", what, " must be ", name_of(type), ", but is ", name_of(t.type));
        return t.type == type && expect_constant(o, input, 1, what)
                   ? static_cast<int>(saturate(g.integer(t, 0), element_type::int32))
                   : 0;
    }

    /// The zero point of a tensor, which only int8 may have.
    constexpr int zero_point(const operation& o, int input, int of) {
        const int value = scalar(o, input, type_of(of), "zero point");
        if (value != 0 && type_of(of) != element_type::int8)
            fail(o, "the zero point of ", name_of(type_of(of)), " must be 0, but is ", value);
        return type_of(of) == element_type::int8 ? value : 0;
    }

    /// An input that is a shape of `count` values, which are clamped beyond every limit. They are 1 after a fault.
    constexpr list<int> shape_values(const operation& o, int input, int count, std::string_view what) {
        list<int> values(count, 1);
        if (expect_constant(o, input, count, what))
            for (int i = 0; i < count; ++i)
                values[i] = static_cast<int>(
                    clamp(g.integer(tensor(o.inputs[input]), i), -limits::file_bytes, limits::file_bytes));
        return values;
    }

    graph g;
    list<operation> operations;  ///< without the constants

  private:
    /// Of the bytes that are compared in names or converted in constants, which a file can use again and again.
    static constexpr i64 most_work = 1 << 27;

    constexpr void refuse(const auto&... parts) {
        if (found_.empty()) found_.add({"file", format(parts...)});
    }

    constexpr bool spend(i64 bytes) { return within(work_ += bytes, most_work, "bytes of names and int48 constants"); }

    constexpr void read(const table& root) {
        const table version = root.child(schema::root::version);
        const int major_number = version.get<i32>(schema::version::major_number, -1),
                  minor_number = version.get<i32>(schema::version::minor_number, -1);
        if (major_number != schema::major_version || minor_number < 0 || minor_number > schema::newest_minor_version)
            return refuse("the file has TOSA version ", major_number, '.', minor_number,
                          ", and npuq reads versions 1.0 and 1.1: export the model with tools that write those");
        const tflite::table_vector regions = root.tables(schema::root::regions);
        if (regions.size() == 0 || regions[0].tables(schema::region::blocks).size() == 0)
            return refuse("the file has no block of operators");
        const table main = regions[0].tables(schema::region::blocks)[0];
        stored_operators_ = main.tables(schema::block::operators);
        const tflite::table_vector tensors = main.tables(schema::block::tensors),
                                   shapes = main.tables(schema::block::shapes);
        if (!within(i64{tensors.size()} + shapes.size(), limits::tensors, "tensors") ||
            !within(stored_operators_.size(), limits::tensors, "operators and constants"))
            return;

        g.tensors.resize(tensors.size() + shapes.size());
        slots_.resize(2 << bits_in(static_cast<u64>(g.tensors.size())), node::absent);
        producers_.resize(g.tensors.size(), node::absent);
        for (int i = 0; i < tensors.size() && sound(); ++i) read_tensor(tensors[i], i);
        for (int i = 0; i < shapes.size() && sound(); ++i) read_shape(shapes[i], tensors.size() + i);
        for (int i = 0; i < stored_operators_.size() && sound(); ++i) read_operator(stored_operators_[i], i);
        g.inputs = named(main, schema::block::inputs);
        g.outputs = named(main, schema::block::outputs);
        if (g.outputs.empty()) refuse("the model has no output");
        for (const int t : g.inputs) {
            if (tensor(t).is_constant || producers_[t] != node::absent)
                refuse("the input ", name_tensor(g, t), " is also computed");
            g.tensors[t].data = {};
            for (int& extent : g.tensors[t].shape) extent = extent == -1 ? 1 : extent;
        }
        within(operations.size(), limits::operators, "operators");
    }

    /// The slot that holds the tensor of a name, or else the free one for it. Names mostly differ at their ends.
    constexpr int& slot_for(byte_view name) {
        constexpr int hashed_bytes = 24;
        auto hash = static_cast<u32>(name.size);
        for (const u8 *end = name.data + name.size, *p = end - min(name.size, hashed_bytes); p != end; ++p)
            hash = hash * 31 + *p;
        for (hash = hash * 0x9e3779b1 >> 8;; ++hash) {
            int& slot = slots_[static_cast<int>(hash % static_cast<u32>(slots_.size()))];
            if (slot == node::absent || !spend(name.size + 1) || tensor(slot).name == name) return slot;
        }
    }

    constexpr tensor_info& declare(byte_view name, int index) {
        int& slot = slot_for(name);
        if (slot != node::absent) refuse("the file has two tensors with the name ", name);
        slot = index;
        g.tensors[index].name = name;
        return g.tensors[index];
    }

    /// The tensors in a vector of names.
    constexpr list<int> named(const table& owner, int field) {
        const byte_view offsets = owner.vector(field, tflite::flatbuffer::offset_bytes);
        list<int> all;
        for (int at = 0; at < offsets.size && sound() && within(++operands_, 8 * limits::tensors, "operands");
             at += tflite::flatbuffer::offset_bytes) {
            const byte_view name = file_.vector_at(file_.follow(offsets.data - file_.bytes.data + at));
            if (const int t = slot_for(name); t != node::absent) all.add(t);
            else refuse("the file uses the tensor ", name, ", which it does not declare");
        }
        return all;
    }

    constexpr void read_tensor(const table& entry, int index) {
        namespace field = schema::tensor;
        tensor_info& t = declare(entry.vector(field::name), index);
        const u32 type = entry.get<u32>(field::type);
        t.type = type < std::size(schema::element_types) ? schema::element_types[type] : element_type::unknown;
        if (t.type == element_type::unknown)
            return refuse(
                name_tensor(g, index), " has the type ",
                type < std::size(schema::type_names) ? format(schema::type_names[type]) : format(type),
                ", which TOSA's integer profile lacks: quantize the whole model, with its inputs and outputs");
        if (entry.get<u8>(field::variable) != 0 || entry.get<u8>(field::is_unranked) != 0)
            return refuse(name_tensor(g, index), " is a variable or has no rank, which is not supported");
        const byte_view extents = entry.vector(field::shape, tflite::width_of<i32>);
        const int rank = extents.size / tflite::width_of<i32>;
        if (rank > limits::rank)
            return refuse(name_tensor(g, index), " has rank ", rank, ", above the limit of ", limits::rank);
        for (int i = 0; i < rank; ++i) t.shape.add(extents.element<i32>(i));
        for (const int extent : t.shape)
            if (extent == 0 || extent < -1) return refuse(name_tensor(g, index), " has the shape ", t.shape);
        t.has_shape = !t.shape.contains(-1);

        // A large file keeps its data after the FlatBuffer.
        const i64 offset = entry.get<i64>(field::offset), size = entry.get<i64>(field::size);
        t.data.bytes = offset <= 1                 ? entry.vector(field::data)
                       : file_.holds(offset, size) ? file_.bytes.slice(static_cast<int>(offset), static_cast<int>(size))
                                                   : byte_view{};
    }

    constexpr void read_shape(const table& entry, int index) {
        tensor_info& t = declare(entry.vector(schema::shape::name), index);
        t.type = element_type::int64;
        t.shape = {static_cast<int>(min(entry.get<u32>(schema::shape::rank), u32{limits::file_bytes}))};
        t.has_shape = true;
        t.data.bytes = entry.vector(schema::shape::data);
    }

    /// The data may be longer than the shape says, as ExecuTorch's zero points of weights are.
    constexpr void make_constant(int index, bool is_shape) {
        tensor_info& t = g.tensors[index];
        const bool is_int48 = t.type == element_type::int64 && !is_shape;
        const i64 bytes = i64{t.elements()} * (is_int48 ? schema::int48_bytes : bytes_of(t.type));
        if (!t.has_shape || t.data.size() < bytes)
            return refuse("the constant ", name_tensor(g, index), " is ", t.shape, " and has ", t.data.size(),
                          " bytes of data");
        t.is_constant = true;
        t.data = t.data.slice(0, static_cast<int>(bytes));
        if (!is_int48 || !spend(bytes)) return;
        list<i64> values;
        for (int at = 0; at < bytes; at += schema::int48_bytes)
            values.add(i64{t.data.bytes.load<i16>(at + 4)} << 32 | t.data.bytes.load<u32>(at));
        t.data = g.keep(values);
    }

    constexpr void read_operator(const table& entry, int index) {
        const u32 number = entry.get<u32>(schema::operation::code);
        if (number >= std::size(schema::operators))
            return refuse("operator ", index, " has the code ", number,
                          ", which TOSA 1.0 lacks and npuq does not support");
        const schema::operator_kind& kind = schema::operators[number];
        operation o{static_cast<code>(number), index, named(entry, schema::operation::inputs)};
        const list<int> outputs = named(entry, schema::operation::outputs);
        if (!sound()) return;
        if (kind.types.bits == 0)
            return fail(o,
                        "npuq does not support it: it reads TOSA's integer profile, with the int16 and "
                        "double-rounding extensions");
        if (outputs.size() != 1 || (kind.inputs == many ? o.inputs.empty() : o.inputs.size() != kind.inputs))
            return fail(o, "it has ", o.inputs.size(), " inputs and ", outputs.size(),
                        " outputs, which TOSA does not allow");
        o.output = outputs[0];
        if (tensor(o.output).is_constant || producers_[o.output] != node::absent)
            return fail(o, "its output ", name_tensor(g, o.output), " has another source too");
        if (o.inputs.empty()) return make_constant(o.output, o.what == code::const_shape);
        if (!kind.types.contains(type_of(o.inputs[0])))
            return fail(o, "its input must be ", kind.types, ", but it is ", name_of(type_of(o.inputs[0])));
        g.tensors[o.output].data = {};
        producers_[o.output] = operations.size();
        operations.add(std::move(o));
    }

    tflite::flatbuffer file_;
    violations& found_;
    tflite::table_vector stored_operators_{file_, 0, 0};
    list<int> slots_;      ///< a hash table of the tensors by their names
    list<int> producers_;  ///< for each tensor, among `operations`
    operation none_;
    i64 work_ = 0, operands_ = 0;
};

}  // namespace npuq::tosa
