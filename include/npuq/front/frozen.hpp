#pragma once

#include <npuq/compiler/link.hpp>

#include <utility>

// Memory from the heap cannot leave a constant evaluation, so each stage of a static model hands its lists to the next
// in these forms. Compilers store only the elements that are written, so the large capacities cost nothing.
namespace npuq::front {

template <class T>
class frozen {
  public:
    static constexpr int capacity = 1 << 16;

    /// It keeps no more than its capacity, so its user must check that.
    constexpr frozen(const list<T>& values) : size_(min(values.size(), capacity)) {
        for (int i = 0; i < size_; ++i) slots_[i] = {.value = values[i]};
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

/// The works of one back end.
template <std::size_t Position, class Work>
struct frozen_works {
    frozen<Work> works;
};

template <class Backends, class Positions = std::make_index_sequence<Backends::size()>>
struct frozen_backends;

template <plan::backend... All, std::size_t... Position>
struct frozen_backends<compiler::backend_set<All...>, std::index_sequence<Position...>>
    : frozen_works<Position, typename All::work>... {
    constexpr explicit frozen_backends(const compiler::backend_set<All...>& set)
        : frozen_works<Position, typename All::work>{boost::hana::at_c<Position>(set.all).works}... {}

    constexpr void thaw_into(compiler::backend_set<All...>& set) const {
        ((boost::hana::at_c<Position>(set.all).works = frozen_works<Position, typename All::work>::works.thaw()), ...);
    }
};

template <compiler::set_of_backends Backends>
struct frozen_schedule {
    frozen<violation> refusals;
    frozen<plan::buffer> buffers;
    frozen<plan::chunk> chunks;
    frozen<plan::task> tasks;
    frozen<plan::io_tensor> inputs, outputs;
    frozen<plan::initial_state> initial_states;
    frozen<u8> pool;
    frozen<plan::scheduled_stripe> stripes;
    frozen<plan::allocation> allocations, fast_allocations;
    compiler::scheduled_program::sizes size;
    frozen_backends<Backends> backends;

    static constexpr frozen_schedule from(compiler::scheduled_program model, const Backends& backends) {
        const plan::lowered_program& p = model.program;
        if (max(max(p.buffers.size(), p.chunks.size()), model.stripes.size()) > frozen<plan::task>::capacity ||
            model.pool.size() > frozen<u8>::capacity)
            model = {{{"size", format("the model has too many steps or folded constants to be compiled statically")}}};
        return {model.refusals,
                p.buffers,
                p.chunks,
                p.tasks,
                p.inputs,
                p.outputs,
                p.initial_states,
                model.pool,
                model.stripes,
                model.allocations,
                model.fast_allocations,
                model.size,
                frozen_backends<Backends>{backends}};
    }

    /// Without the chunks and their pool, which are encoded by then.
    constexpr compiler::scheduled_program thaw() const {
        return {.refusals = refusals.thaw(),
                .program = {.buffers = buffers.thaw(),
                            .tasks = tasks.thaw(),
                            .inputs = inputs.thaw(),
                            .outputs = outputs.thaw(),
                            .initial_states = initial_states.thaw()},
                .stripes = stripes.thaw(),
                .allocations = allocations.thaw(),
                .fast_allocations = fast_allocations.thaw(),
                .size = size};
    }
};

struct frozen_program {
    frozen<violation> refusals;
    frozen<plan::step> steps;
    frozen<plan::io_tensor> inputs, outputs;
    frozen<plan::initial_state> initial_states;
    frozen<plan::buffer> buffers;
    frozen<u32> commands;
    plan::statistics size;
    frozen<plan::mark> marks;

    static constexpr frozen_program from(plan::program p) {
        if (p.commands.size() > frozen<u32>::capacity || p.buffers.size() > frozen<plan::buffer>::capacity)
            p = {{{"size", format("the model has too many commands to be compiled statically")}}};
        return {p.refusals, p.steps, p.inputs, p.outputs, p.initial_states, p.buffers, p.commands, p.size, p.marks};
    }
};

}  // namespace npuq::front
