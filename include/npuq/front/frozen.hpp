#pragma once

#include <npuq/compiler/link.hpp>

// Memory from the heap cannot leave a constant evaluation, so each stage of a static model hands its lists to the next
// in these forms. Compilers store only the elements that are written, so the large capacities cost nothing.
namespace npuq::front {

template <class T>
class frozen {
  public:
    static constexpr int capacity = 1 << 16;

    constexpr frozen(const list<T>& values) : size_(values.size()) {
        for (int i = 0; i < min(size_, capacity); ++i) slots_[i] = {.value = values[i]};
    }

    constexpr int size() const { return size_; }
    constexpr const T& operator[](int i) const { return slots_[i].value; }

    constexpr list<T> thaw() const {
        list<T> values;
        values.reserve(size_);
        for (int i = 0; i < size_; ++i) values.add(slots_[i].value);
        return values;
    }

  private:
    /// The union keeps Clang from running T's initializers for every unused element.
    union slot {
        char unused;
        T value;
    };

    slot slots_[capacity]{};
    int size_;
};

template <std::integral T>
class frozen<T> {
  public:
    static constexpr int capacity = 1 << 20;

    constexpr frozen(const list<T>& values) : size_(values.size()) {
        const T* from = values.begin();
        for (int start = 0; start < min(size_, capacity); start += 1 << 16)  // GCC limits the length of each loop
            for (int i = start, end = min(size_, start + (1 << 16)); i < end; ++i) values_[i] = from[i];
    }

    constexpr int size() const { return size_; }
    constexpr const T* data() const { return values_; }

  private:
    T values_[capacity]{};
    int size_;
};

/// Why a static model is refused, in one message; empty if it is not.
constexpr message explain(const violations& found) {
    return describe(found, "\n", [](std::string_view what, const list<std::string_view>& names) {
        text option = format("give the model the options {.allow_", what, " = {");
        for (int i = 0; i < names.size(); ++i) option << (i == 0 ? "" : ", ") << cpp_name(names[i]) << "{}";
        return option << "}}";
    });
}

struct frozen_lowered {
    frozen<violation> refusals;
    frozen<plan::buffer> buffers;
    frozen<plan::chunk> chunks;
    frozen<plan::step> steps;
    frozen<plan::io_tensor> inputs, outputs;
    frozen<plan::initial_state> first_values;
    frozen<ethosu::operation> operations;
    frozen<u8> pool;
    int cpu_operators;

    static constexpr frozen_lowered from(compiler::lowered model) {
        const plan::draft& d = model.draft;
        if (max(max(d.buffers.size(), d.chunks.size()), max(d.steps.size(), model.operations.size())) >
                frozen<plan::step>::capacity ||
            model.pool.size() > frozen<u8>::capacity)
            model = {{{"size", format("the model has too many steps or folded constants to be compiled statically")}}};
        model.refusals.resize(min(model.refusals.size(), frozen<violation>::capacity));
        return {model.refusals, d.buffers,      d.chunks,         d.steps,    d.inputs,
                d.outputs,      d.first_values, model.operations, model.pool, model.cpu_operators};
    }

    /// Without the pieces and their pool, which are rendered by then.
    constexpr compiler::lowered thaw() const {
        return {refusals.thaw(),
                {buffers.thaw(), {}, steps.thaw(), inputs.thaw(), outputs.thaw(), first_values.thaw()},
                operations.thaw(),
                {},
                cpu_operators};
    }
};

struct frozen_program {
    frozen<violation> refusals;
    frozen<plan::step> steps;
    frozen<plan::io_tensor> inputs, outputs;
    frozen<plan::initial_state> first_values;
    frozen<plan::buffer> buffers;
    frozen<u32> commands;
    compiler::statistics size;
    frozen<compiler::mark> marks;

    static constexpr frozen_program from(compiler::program p) {
        if (p.commands.size() > frozen<u32>::capacity || p.buffers.size() > frozen<plan::buffer>::capacity)
            p = {{{"size", format("the model has too many commands to be compiled statically")}}};
        return {p.refusals, p.steps, p.inputs, p.outputs, p.first_values, p.buffers, p.commands, p.size, p.marks};
    }
};

}  // namespace npuq::front
