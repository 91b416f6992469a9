#pragma once

#include <npuq/base/step_hook.hpp>
#include <npuq/front/refusal.hpp>
#include <npuq/front/regions.hpp>
#include <npuq/front/static_program.hpp>

#include <boost/hana/find_if.hpp>
#include <boost/hana/optional.hpp>
#include <boost/hana/type.hpp>

#include <initializer_list>
#include <utility>

// Runs the steps of a static program, each as a function of its own.
namespace npuq::front {

template <u32 Id>
struct has_id {
    template <named Kernel>
    constexpr auto operator()(boost::hana::basic_type<Kernel> /*kernel*/) const {
        return boost::hana::bool_c < id_of<Kernel> == Id > ;
    }
};

template <u32 Id, class... Kernels>
constexpr auto kernel_with(const boost::hana::basic_tuple<Kernels...>& /*known*/) {
    return boost::hana::find_if(boost::hana::make_basic_tuple(boost::hana::type_c<Kernels>...), has_id<Id>{}).value();
}

/// Everything that the kernel calls is inlined here, where its parameters are constants. Steps that differ only in
/// their operands share one instantiation.
template <simd::instruction_set Isa, int Variant, auto Kernel>
[[gnu::flatten, gnu::noinline]] status run_kernel(const kernels::operands& memory) {
    return kernels::launch<Isa, Variant>(Kernel, memory);
}

/// Steps that differ in their zero points and clamps too.
template <simd::instruction_set Isa, int Variant, auto Kernel>
[[gnu::flatten, gnu::noinline]] status run_shared(const kernels::operands& memory,
                                                  const typename decltype(Kernel)::levels& levels) {
    return kernels::launch<Isa, Variant>(Kernel.with(levels), memory);
}

template <auto Value>
inline constexpr auto constant_value = Value;

template <class Request, int Index, class Regions>
[[gnu::always_inline]] inline kernels::operands operands_of(const Regions& memory) {
    using key = stand_in_for<Request>;
    constexpr auto places = step_of<key, Index>.operands;
    kernels::operands all;  // a kernel reads only its own
    [&]<int... I>(std::integer_sequence<int, I...>) {
        ((all.pointers[I] = memory.at(constant_value<places[I]>)), ...);
    }(std::make_integer_sequence<int, places.size()>{});
    if constexpr (constexpr plan::stripe rows = step_of<key, Index>.rows; rows.end > 0) all.rows = rows;
    return all;
}

template <class Request, int Index, class Regions>
[[gnu::flatten]] job job_at(const Regions& memory) {
    constexpr auto call = step_of<stand_in_for<Request>, Index>.parameters.template as<plan::npu_call>();
    return job_of(call, operands_of<Request, Index>(memory), memory.new_constants);
}

/// A step whose fields are constants, as run_step takes it.
template <class Request, int Index>
struct static_step {
    static constexpr bool may_call_npu = step_of<stand_in_for<Request>, Index>.calls_npu(),
                          may_call_kernel = !may_call_npu;

    [[gnu::always_inline]] static bool calls_npu() { return may_call_npu; }
    [[gnu::always_inline]] static bool follows_state_write() {
        return std::bool_constant<step_of<stand_in_for<Request>, Index>.follows_state_write>::value;
    }
    [[gnu::always_inline]] static job job_in(const auto& memory) { return job_at<Request, Index>(memory); }

    [[gnu::always_inline]] static status run_kernel_in(const auto& memory) {
        using key = stand_in_for<Request>;
        const kernels::operands pointers = operands_of<Request, Index>(memory);
        using kernel =
            typename decltype(kernel_with<step_of<key, Index>.kernel>(typename Request::target::kernels{}))::type;
        using isa = typename Request::target::isa;
        constexpr int variant = step_of<key, Index>.variant;
        constexpr auto k = step_of<key, Index>.parameters.template as<kernel>();
        if constexpr (Request::settings.options.optimise == goal::size && requires { k.own_levels(); })
            return run_shared<isa, variant, k.with({})>(pointers, constant_value<k.own_levels()>);
        else return run_kernel<isa, variant, k>(pointers);
    }
};

template <stand_in Key>
inline constexpr bool has_branches = [] {
    for (int i = 0; i < program<Key>.steps.size(); ++i)
        if (program<Key>.steps[i].kernel == id_of<plan::branch>) return true;
    return false;
}();

/// The name of each operator of the user's model, by its index. Only a run with a hook reads the model again for them.
template <stand_in Key>
inline constexpr frozen<std::string_view> operator_names = [] {
    violations ignored;
    graph g = original<Key>::read(ignored);
    list<std::string_view> names;
    for_each_node(g, [&](const node& n) {
        names.resize(max(names.size(), n.index + 1));
        names[n.index] = n.name;
    });
    return frozen<std::string_view>{names};
}();

template <class Request, int Index>
consteval step_info describe_step() {
    using key = stand_in_for<Request>;
    constexpr int index = step_of<key, Index>.node;
    return {.index = Index,
            .operator_index = index,
            .name = index < operator_names<key>.size() ? operator_names<key>[index] : "",
            .on_npu = step_of<key, Index>.calls_npu()};
}

/// In a program with branches, it runs a step only if the cursor is there.
template <class Request, int Index>
[[gnu::always_inline]] inline status run_in_turn(cursor& at, const auto& memory, const auto& npu,
                                                 step_hook auto&... hook) {
    using key = stand_in_for<Request>;
    if constexpr (has_branches<key>) {
        if (at.next != Index) return {};
        at.next = Index + 1;
    }
    if constexpr (step_of<key, Index>.kernel == id_of<plan::branch>) {
        constexpr auto jump = step_of<key, Index>.parameters.template as<plan::branch>();
        if constexpr (step_of<key, Index>.operands.empty()) return at.follow(jump, nullptr);
        else return at.follow(jump, operands_of<Request, Index>(memory).pointers[0]);
    } else if constexpr (sizeof...(hook) == 0) {
        return run_step(static_step<Request, Index>{}, memory, npu);
    } else {
        static constexpr step_info step = describe_step<Request, Index>();
        (hook.before(step), ...);
        const status result = run_step(static_step<Request, Index>{}, memory, npu);
        (hook.after(step), ...);
        return result;
    }
}

/// Stops at the first failure. Each pass over the steps ends where a branch goes back.
template <class Request, class Regions, class Device>
status run_steps(const Regions& memory, const Device& npu, step_hook auto&... hook) {
    using key = stand_in_for<Request>;
    constexpr int count = program<key>.steps.size();
    constexpr bool branches = has_branches<key>;
    status result;
    cursor at{};  // with the braces, even a debug build has no constructor that lacks the instruction set's flags
    do {
        [&]<int... Index>(std::integer_sequence<int, Index...>) {
            // A list, since Clang limits the length of a fold.
            static_cast<void>(std::initializer_list<bool>{
                result && (result = run_in_turn<Request, Index>(at, memory, npu, hook...))...});
        }(std::make_integer_sequence<int, count>{});
    } while (branches && result && at.next < count);
    return result;
}

struct no_device {};

}  // namespace npuq::front
