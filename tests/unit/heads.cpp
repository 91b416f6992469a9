// The rules of the operators that sum, rank and index, each on both sides of its limit.
#include "rules.hpp"

using namespace test;

namespace {

constexpr kind logarithms{int8, 1.0F / 16, 127};

int state_of(net& n, kind k, const shape& extents) {
    const int index = n.tensor(k, extents);
    n.g.tensors[index].is_state = true;
    return index;
}

}  // namespace

TEST_CASE("ADD_N and CUMSUM") {
    CHECK(binary(op::add_n{}, data, data, other) == none);
    CHECK(binary(op::add_n{}, data, other, other) == names{"equal_terms"});
    CHECK(binary(op::add_n{}, data, data, other, u55_128, {2, 2}, {2, 1}) == names{"shapes"});
    CHECK(binary(op::add_n{}, {int32}, {int32}, {}) == none);
    CHECK(binary(op::add_n{}, {int64}, {int64}, {}) == names{"npu_types"});
    CHECK(binary(op::add_n{}, wide, wide, wide) == names{"input_type"});
    CHECK(unary(op::cumsum{.axis = -2}, data, {2, 3}, other) == none);
    CHECK(unary(op::cumsum{.axis = 2}, data, {2, 3}, other) == names{"shapes"});
    CHECK(unary(op::cumsum{}, {float32}, {3}) == names{"npu_types"});
    CHECK(unary(op::cumsum{}, {int32}, {2, 1 << 19}) == none);
    CHECK(unary(op::cumsum{}, {int32}, {2, (1 << 19) + 1}) == names{"elements"});
}

TEST_CASE("LOG_SOFTMAX") {
    CHECK(unary(op::log_softmax{}, data, {4095}, logarithms) == none);
    CHECK(unary(op::log_softmax{}, data, {4096}, logarithms) == names{"last_axis"});
    CHECK(unary(op::log_softmax{}, data, {4}, {int8, 1.0F / 16, 126}) == names{"log_softmax_output"});
    CHECK(unary(op::log_softmax{}, data, {4}, {int8, 1.0F / 8, 127}) == names{"log_softmax_output"});
    CHECK(unary(op::log_softmax{}, {float32}, {4}) == names{"npu_types"});
}

TEST_CASE("POW") {
    const auto with_constant = [](kind base, const shape& exponents, kind result) {
        net n;
        n.apply(op::pow{}, {n.input(base, {2}), n.random({float32}, exponents, 1, 3)}, result);
        return broken(n);
    };
    CHECK(with_constant(data, {}, other) == none);
    CHECK(with_constant(data, {2}, other) == names{"power_types"});
    CHECK(with_constant(data, {}, legacy) == names{"power_types"});
    CHECK(with_constant({int32}, {}, {}) == names{"power_types"});
    CHECK(with_constant({float32}, {}, {}) == names{"npu_types"});
    CHECK(binary(op::pow{}, data, data, data) == names{"power_types"});
}

TEST_CASE("PRELU takes int8 slopes for int16 data") {
    CHECK(binary(op::prelu{}, wide, data, wide) == none);
    CHECK(binary(op::prelu{}, data, wide, data) == names{"slope_type"});
}

TEST_CASE("TOPK_V2") {
    const auto top = [](int k, kind in, int length, element_type indices = unknown, int npu = u55_128) {
        net n;
        n.apply_into(op::topk_v2{k}, {n.input(in, {length})}, {n.tensor({}), n.tensor({indices})});
        return broken(n, npu);
    };
    CHECK(top(3, data, 3) == none);
    CHECK(top(4, data, 3) == names{"shapes"});
    CHECK(top(0, data, 3) == names{"shapes"});
    CHECK(top(1, data, 128) == none);
    CHECK(top(1, data, 129) == names{"last_axis"});
    CHECK(top(1, wide, 3) == names{"npu_types"});
    CHECK(top(1, data, 32768, int16, no_npu) == none);
    CHECK(top(1, data, 32769, int16, no_npu) == names{"top_k_outputs"});
    CHECK(top(1, data, 3, int64) == names{"top_k_outputs"});
}

TEST_CASE("ONE_HOT") {
    const auto one_hot = [](op::one_hot op, kind values, bool constant = true, element_type indices = int32) {
        net n;
        const int off = constant ? n.constant(values, {}, {0}) : n.input(values, {});
        n.apply(op, {n.constant(values, {}, {1}), off, n.input({indices}, {2})});
        return broken(n);
    };
    CHECK(one_hot({.depth = 1, .axis = -2}, data) == none);
    CHECK(one_hot({.depth = 0}, data) == names{"shapes"});
    CHECK(one_hot({.depth = 1, .axis = 2}, data) == names{"shapes"});
    CHECK(one_hot({}, data, true, float32) == names{"shapes"});
    CHECK(one_hot({}, data, false) == names{"one_hot_values"});
    CHECK(one_hot({}, wide) == names{"one_hot_values"});
}

TEST_CASE("EMBEDDING_LOOKUP") {
    CHECK(binary(op::embedding_lookup{}, data, {int32}, {}, ethos_u85_256, {5, 2}, {3}) == none);
    CHECK(binary(op::embedding_lookup{}, data, {int32}, {}, u55_128, {5, 2}, {3}) == names{"constant_indices"});
    CHECK(binary(op::embedding_lookup{}, data, {int32}, {}, no_npu, {5, 2}, {3, 1}) == names{"shapes"});
    CHECK(binary(op::embedding_lookup{}, data, {int32}, {float32}, no_npu, {5, 2}, {3}) == none);
    CHECK(binary(op::embedding_lookup{}, data, {int32}, {float32}, ethos_u85_256, {5, 2}, {3}) == names{"one_type"});
    CHECK(binary(op::embedding_lookup{}, {int8}, {int32}, {float32}, no_npu, {5, 2}, {3}) == names{"embedding_output"});
    CHECK(binary(op::embedding_lookup{}, wide, {int32}, {float32}, no_npu, {5, 2}, {3}) == names{"embedding_output"});
}

TEST_CASE("DYNAMIC_UPDATE_SLICE") {
    const auto update = [](kind values, const shape& extents, int starts, bool constant = true) {
        net n;
        n.apply(op::dynamic_update_slice{},
                {n.input(data, {3, 4}), n.input(values, extents),
                 constant ? n.random({int32}, {starts}, -9, 9) : n.input({int32}, {starts})});
        return broken(n);
    };
    CHECK(update(other, {3, 4}, 2) == none);
    CHECK(update(data, {3, 5}, 2) == names{"shapes"});
    CHECK(update(data, {4}, 2) == names{"shapes"});
    CHECK(update(data, {1, 1}, 1) == names{"shapes"});
    CHECK(update(wide, {1, 1}, 2) == names{"shapes"});
    CHECK(update(data, {1, 1}, 2, false) == names{"constant_indices"});
}

TEST_CASE("CIRCULAR_BUFFER") {
    const auto buffer = [](int cycles, bool counts, int npu = no_npu, const shape& frame = {1, 1, 2, 3}) {
        net n;
        list<int> inputs{n.input(data, frame), state_of(n, data, {1, 4, 2, 3})};
        if (counts) inputs.add(state_of(n, {int32}, {1}));
        n.apply(op::circular_buffer{cycles}, inputs);
        return broken(n, npu);
    };
    CHECK(buffer(1, false, u55_128) == none);
    CHECK(buffer(2, true, u55_128) == names{"every_run"});
    CHECK(buffer(2, true) == none);
    CHECK(buffer(2, false) == names{"buffer_cycles"});
    CHECK(buffer(0, true) == names{"buffer_cycles"});
    CHECK(buffer(1, false, no_npu, {1, 2, 2, 3}) == names{"shapes"});
}

TEST_CASE("RANGE and BROADCAST_ARGS") {
    const auto range = [](int limit, int step) {
        net n;
        n.apply(op::range{},
                {n.constant({int32}, {}, {0}), n.constant({int32}, {}, {limit}), n.constant({int32}, {}, {step})});
        return broken(n);
    };
    CHECK(range(16384, 1) == none);
    CHECK(range(16385, 1) == names{"shapes"});
    CHECK(range(-1, -5) == none);
    CHECK(range(1, -5) == names{"shapes"});
    CHECK(range(1, 0) == names{"shapes"});
    for (const int extent : {1, 2, 3}) {
        net n;
        n.apply(op::broadcast_args{}, {n.constant({int32}, {2}, {5, 3}), n.constant({int32}, {1}, {extent})});
        CHECK(broken(n) == (extent == 2 ? names{"shapes"} : none));
    }
}

TEST_CASE("an update that covers a constant replaces it when it is folded") {
    net n;
    const int updated =
        n.apply(op::dynamic_update_slice{},
                {n.constant({int32}, {2}, {1, 2}), n.constant({int32}, {2}, {3, 4}), n.constant({int32}, {1}, {0})});
    n.apply(op::add_n{},
            {updated, n.apply(op::zeros_like{}, {n.constant({int32}, {2}, {5, 6})}), n.input({int32}, {2})});
    CHECK(values_in<i32>(run_everywhere(n, bytes_from<i32>({10, 20}))) == std::vector{13, 24});
}
