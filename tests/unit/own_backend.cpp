// A back end from outside the library gets cascades and an arena plan.
#include "rules.hpp"

#include <npuq/compiler/driver.hpp>
#include <npuq/compiler/link.hpp>

using namespace test;

namespace {
namespace line_filter {

/// An accelerator that can only take the maximum of some adjacent rows.
struct filter_rows {
    address from, into;
    window_axis rows;
    int row_bytes = 0;
};

struct context : plan::lowering_context {
    list<filter_rows>& works;
};

void copy(const context& to, const operand& from, const operand& into) {
    to.works.add({from.at, into.at, {}, into.shape.elements()});
}

void fill(const context& /*to*/, const operand& /*into*/, u64 /*bits*/, const operand& /*written*/) {
    FAIL("it cannot fill");
}

void lower(const integer::pool& op, const call& /*c*/, const context& to) {
    to.works.add({to.input().at, to.output().at, op.geometry.rows, to.output().shape.product(2, 4)});
}

/// The rows that one output row is made from, and where it goes, as offsets in the arena.
struct instruction {
    std::vector<int> from;
    int into = 0, bytes = 0;
};

struct backend {
    using work = filter_rows;

    list<work> works{};
    std::vector<instruction>* emitted = nullptr;

    static plan::backend_traits traits() { return {.name = "line filter"}; }
    static constexpr auto rules_for(const an_operator auto& /*op*/) { return rule_list(); }
    line_filter::context context(plan::lowering_context base) { return {std::move(base), works}; }

    static void for_each_address(work& w, auto visit) {
        visit(w.from);
        visit(w.into);
    }

    static plan::footprint footprint_of(const work& w, const list<plan::buffer>& /*buffers*/) {
        return {.output = {w.into.buffer, w.row_bytes, w.rows.output},
                .inputs = {{w.from.buffer, w.row_bytes, w.rows.input}},
                .rows = w.rows,
                .takes_stripes = w.rows.output > 1};
    }

    list<plan::configuration> configurations(int index, const plan::situation& asked,
                                             const plan::builder& /*plan*/) const {
        const work& w = works[index];
        return {plan::configuration{
            .direct = {.compute = i64{asked.rows == 0 ? w.rows.output : asked.rows} * w.row_bytes}}};
    }

    static void encode(int /*index*/, const plan::configuration& /*chosen*/, plan::builder& /*plan*/) {}

    void emit(const list<plan::scheduled_stripe>& stripes, plan::link_context& link) const {
        for (const plan::scheduled_stripe& stripe : stripes) {
            const work& w = works[link.tasks[stripe.task].work];
            const auto row_of = [&](address image, int row) {
                const plan::buffer& b = link.out.buffers[image.buffer];
                return b.offset + (b.rolling_rows > 0 ? row % b.rolling_rows : row) * w.row_bytes;
            };
            for (int y = stripe.first_row; y < stripe.first_row + (stripe.rows > 0 ? stripe.rows : w.rows.output);
                 ++y) {
                instruction& next = emitted->emplace_back(instruction{{}, row_of(w.into, y), w.row_bytes});
                for (int top = y * w.rows.stride - w.rows.before, row = max(top, 0);
                     row < min(top + w.rows.kernel_size, w.rows.input); ++row)
                    next.from.push_back(row_of(w.from, row));
            }
        }
    }
};

void execute(const instruction& step, std::vector<i8>& arena) {
    for (int i = 0; i < step.bytes; ++i) {
        i8 largest = -128;
        for (const int row : step.from) largest = max(largest, arena[to_size(row + i)]);
        arena[to_size(step.into + i)] = largest;
    }
}

}  // namespace line_filter
}  // namespace

TEST_CASE("a back end from outside the library gets cascades and an arena plan") {
    constexpr int image_bytes = 96 * 4 * 16;
    net n;
    int x = n.input(data, {1, 96, 4, 16});
    for (const int height : {3, 5, 2}) x = n.apply(op::max_pool_2d{{height, 1}, 1, padding::same}, {x});
    const bytes input = n.some_inputs(1);

    for (const goal optimise : {goal::speed, goal::size}) {
        std::vector<line_filter::instruction> instructions;
        using backends = compiler::backend_set<line_filter::backend>;
        backends own{boost::hana::make_basic_tuple(line_filter::backend{.emitted = &instructions})};
        graph g = n.g;
        violations found;
        const options chosen{.optimise = optimise};
        compiler::driver<boost::hana::basic_tuple<op::max_pool_2d>, compiler::no_user_rules, backends> driver{
            g, own, chosen, found};
        const plan::program program = compiler::link(driver.compile(), own, {}, chosen);
        REQUIRE(program.refusals.empty());
        if (optimise == goal::speed) CHECK(program.size.arena_bytes == 2 * image_bytes);
        else CHECK(program.size.arena_bytes < image_bytes * 5 / 4);

        std::vector<i8> arena(to_size(program.size.arena_bytes));
        std::memcpy(&arena[to_size(program.inputs[0].at.offset)], input.data(), image_bytes);
        for (const line_filter::instruction& step : instructions) execute(step, arena);
        const auto result = arena.begin() + program.outputs[0].at.offset;
        CHECK(bytes_from(std::vector<i8>(result, result + image_bytes)) == run(n, no_npu, {}, input).outputs);
    }
}
