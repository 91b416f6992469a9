// What the Ethos-U85 adds: its operators and their rules, chains, and the formats of weights.
#include "rules.hpp"

#include <npuq/estimate.hpp>
#include <npuq/simulator.hpp>

using namespace test;

namespace {

constexpr kind plain{int32}, truth{boolean};

/// Requires that every size gives the CPU's outputs. Returns the commands for the U85-256.
std::string run_on_every_u85(const net& model, bytes inputs = {}, const options& chosen = {}) {
    if (inputs.empty()) inputs = model.some_inputs();
    const outcome wanted = run(model, no_npu, {}, inputs);
    REQUIRE(!wanted.outputs.empty());
    for (int npu = ethosu::first_u85; npu < ethosu::npu_count; ++npu) {
        INFO(std::string{ethosu::npu_name(npu)});
        REQUIRE(refusal(model, npu, chosen) == std::string{});
        const outcome got = run(model, npu, chosen, inputs);
        REQUIRE(got.failure == std::string{});
        CHECK(got.outputs == wanted.outputs);
    }
    std::string listing;
    simulator<ethos_u85<256>> machine;
    const auto watch = [&](const job& work) {
        listing = disassemble(work.payload);
        CHECK(estimate_cycles(work.payload, {ethosu::u85::configurations[1]}) > 0);
        CHECK(!ethosu::payload::uses_fast_memory(view_of(work.payload)));
        return machine.invoke(work);
    };
    run_with(portable, model.g, ethos_u85_256, chosen, {watch}, inputs);
    return listing;
}

bool has(const std::string& listing, std::string_view words) { return listing.find(words) != std::string::npos; }

/// Whether a listing ever sets a register to a value that has all of some bits.
bool sets_bits(const std::string& listing, const std::string& name, int bits) {
    for (std::size_t at = listing.find(name); at != std::string::npos; at = listing.find(name, at + 1))
        if ((std::stoi(listing.substr(at + name.size(), 12)) & bits) == bits) return true;
    return false;
}

bool has_chain(const std::string& listing) {
    return sets_bits(listing, "ofm_precision", ethosu::u85::precision::storage(ethosu::u85::storage_mode::chained));
}

template <class Op>
net of_two(const Op& op, kind first, kind second, kind out, const shape& a, const shape& b) {
    net n;
    const int x = n.input(first, a), y = n.input(second, b);
    n.apply(op, {x, y}, out);
    return n;
}

template <class Op>
net of_one(const Op& op, kind in, const shape& extents, kind out = {}) {
    net n;
    n.apply(op, {n.input(in, extents)}, out);
    return n;
}

}  // namespace

TEST_CASE("U85: its NPU indices follow those of the U55 and U65") {
    CHECK(ethos_u55<32>::npu == 0);
    CHECK(ethos_u65<512>::npu == 5);
    CHECK(ethos_u85<128>::npu == 6);
    CHECK(ethosu::npu_name(ethos_u85<2048>::npu) == std::string_view{"ethos-u85-2048"});
    CHECK(!known_mac_count<2, 64>);
}

TEST_CASE("U85: comparisons, with scales and with broadcasting") {
    const auto check = [](auto op) {
        run_on_every_u85(of_two(op, data, other, truth, {40, 50}, {50}));
        run_on_every_u85(of_two(op, legacy, legacy, truth, {40, 1}, {40, 50}));
        run_on_every_u85(of_two(op, wide, kind{int16, 0.0013F}, truth, {9, 1}, {1, 50}));
        run_on_every_u85(of_two(op, plain, plain, truth, {70}, {70}));
    };
    check(op::less{});
    check(op::less_equal{});
    check(op::equal{});
    check(op::not_equal{});
    check(op::greater{});
    check(op::greater_equal{});
    CHECK(binary(op::less{}, data, other, truth) == none);
    CHECK(binary(op::less{}, {int64}, {int64}, truth, ethos_u85_256) == names{"npu_types"});
    CHECK(binary(op::less{}, {int16, 1}, {int16, 255}, truth, ethos_u85_256) == none);
    CHECK(binary(op::less{}, {int16, 1}, {int16, 256}, truth, ethos_u85_256) == names{"compared_scales"});
}

TEST_CASE("U85: SELECT of each width") {
    for (const kind values : {data, legacy, wide, plain}) {
        net n;
        const int a = n.input(values, {6, 20}), b = n.input(values, {20}), c = n.input(plain, {6, 1});
        const int condition = n.apply(op::less{}, {c, n.constant(plain, {}, {0})}, truth);
        n.apply(op::select_v2{}, {a, b, condition}, values);
        run_on_every_u85(n);
    }
}

TEST_CASE("U85: CAST keeps the low bits, and extends the sign") {
    for (const element_type from : {int8, uint8, int16, int32, int64})
        for (const element_type to : {boolean, int8, uint8, int16, int32, int64}) {
            const net n = of_one(op::cast{}, {from}, {3, 21}, {to});
            if (from == int64 && to == boolean) CHECK(broken(n, ethos_u85_256) == names{"npu_types"});
            else run_on_every_u85(n);
        }
    CHECK(unary(op::cast{}, {int8}, {4}, {float32}, ethos_u85_256) == names{"npu_types"});
}

TEST_CASE("U85: DIV rounds toward zero, and gives zero for a divisor of zero") {
    const net n = of_two(op::div{}, plain, plain, plain, {5}, {5});
    run_on_every_u85(n, bytes_from<i32>({7, -7, 7, -2147483647 - 1, 0, 2, 2, 0, -1, 0}));
    CHECK(binary(op::div{}, {int64}, {int64}, {int64}, ethos_u85_256) == names{"npu_types"});
}

TEST_CASE("U85: a product of two activations is one convolution") {
    for (const bool transposed : {false, true}) {
        const shape second = transposed ? shape{2, 19, 70} : shape{2, 70, 19};
        const op::batch_matmul product{.adj_y = transposed};
        CHECK(!has(run_on_every_u85(of_two(product, data, other, {int8, 30}, {2, 33, 70}, second)), "reduce_sum"));
        run_on_every_u85(of_two(product, wide, wide, {int16, 0.5F}, {33, 70}, second));
    }
    CHECK(binary(op::batch_matmul{}, {int16, 1}, {int16, 32767}, {int16, 1}, ethos_u85_256) == none);
    CHECK(binary(op::batch_matmul{}, {int16, 1}, {int16, 32768}, {int16, 1}, ethos_u85_256) == names{"int16_factor"});
}

TEST_CASE("U85: bilinear resize of int8 takes any factor") {
    for (const pair_2d size : {pair_2d{17, 23}, pair_2d{3, 2}, pair_2d{1, 40}, pair_2d{7, 1}})
        for (const op::resize_bilinear& resize :
             {op::resize_bilinear{size}, op::resize_bilinear{size, true}, op::resize_bilinear{size, false, true}})
            CHECK(has(run_on_every_u85(of_one(resize, data, {2, 10, 9, 21})), "resize"));
    for (const kind type : {legacy, wide}) {
        run_on_every_u85(of_one(op::resize_bilinear{{80, 2}, false, true}, type, {1, 5, 8, 3}));
        CHECK(unary(op::resize_bilinear{{15, 8}}, type, {1, 5, 8, 3}, {}, ethos_u85_256) == names{"resize_factor"});
    }
    CHECK(unary(op::resize_bilinear{{3, 8}}, legacy, {1, 1, 4, 1}, {}, ethos_u85_256) == names{"resize_factor"});
    CHECK(unary(op::resize_bilinear{{2, 2}}, data, {1, 31, 4, 1}, {}, ethos_u85_256) == none);
    CHECK(unary(op::resize_bilinear{{2, 2}}, data, {1, 32, 4, 1}, {}, ethos_u85_256) == names{"resize_size"});
}

TEST_CASE("U85: ARG_MAX of long rows, and of int16") {
    for (const kind type : {data, legacy, wide})
        for (const element_type index : {int32, int64})
            for (const int axis : {0, 1}) {
                net n;
                n.apply(op::arg_max{}, {n.input(type, {150, 300}), n.constant(plain, {}, {axis})}, {index});
                CHECK(has(run_on_every_u85(n), "argmax_x"));
            }
}

TEST_CASE("U85: a resize by any factor joins the ARG_MAX or ARG_MIN after it") {
    const auto check = [](auto pick, int depth) {
        for (const bool half_pixel_centers : {false, true}) {
            net n;
            const int large =
                n.apply(op::resize_bilinear{{67, 50}, false, half_pixel_centers}, {n.input(data, {1, 9, 7, depth})});
            n.apply(pick, {large, n.constant(plain, {}, {3})}, plain);
            run_on_every_u85(n);
        }
    };
    check(op::arg_max{}, 150);
    check(op::arg_min{}, 21);
}

TEST_CASE("U85: GATHER with computed indices") {
    const net by_int32 = of_two(op::gather{.axis = 1}, data, plain, data, {2, 4, 13}, {3});
    bytes inputs = by_int32.some_inputs(1);
    inputs.resize(2 * 4 * 13);
    const auto with = [&](const bytes& indices) {
        bytes all = inputs;
        all.insert(all.end(), indices.begin(), indices.end());
        return all;
    };
    run_on_every_u85(by_int32, with(bytes_from<i32>({3, 0, 3})));
    run_on_every_u85(of_two(op::gather{.axis = 1}, data, {int64}, data, {2, 4, 13}, {3}),
                     with(bytes_from<i64>({1, 3, 2})));
    CHECK(!run(by_int32, ethos_u85_256, {}, with(bytes_from<i32>({0, 4, 0}))).failure.empty());
    CHECK(binary(op::gather{.axis = 1}, data, plain, data, ethos_u85_256, {4097, 2}, {1}) == names{"gather_size"});
}

TEST_CASE("U85: the output stage transposes") {
    for (const kind type : {data, wide})
        for (const shape& extents : {shape{3, 40, 40}, shape{2, 150, 133}}) {
            net n;
            n.apply(op::transpose{}, {n.input(type, extents), n.constant(plain, {3}, {0, 2, 1})});
            CHECK(sets_bits(run_on_every_u85(n), "ofm_precision",
                            ethosu::u85::precision::transpose(ethosu::u85::transposition::hcw)));
        }
}

TEST_CASE("U85: a convolution chains with the sum that alone reads it, in a cascade too") {
    const auto residual = [](bool read_again) {
        net n;
        const int image = n.input(data, {1, 12, 160, 16});
        const int wider = n.apply(op::conv_2d{}, {image, n.weights({64, 1, 1, 16})}, other);
        const int narrower = n.apply(op::conv_2d{}, {wider, n.weights({16, 1, 1, 64})}, {int8, 2});
        const int sum = n.apply(op::add{}, {image, narrower}, {int8, 2});
        if (read_again) n.g.outputs = {sum, narrower};
        return n;
    };
    CHECK(has_chain(run_on_every_u85(residual(false))));
    CHECK(has_chain(run_on_every_u85(residual(false), {}, {.optimise = goal::size})));
    CHECK(!has_chain(run_on_every_u85(residual(true))));
}

TEST_CASE("U85: weights with two zeros in each four are sparse, unless one is -128") {
    const auto is_sparse = [](kind type, const shape& extents, int first) {
        std::vector<int> values(to_size(extents.elements()));
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = (i + i / 4) % 2 == 0 ? static_cast<int>(i * 37 % 255) - 127 : 0;
        values[0] = first;
        net n;
        n.apply(op::conv_2d{}, {n.input(type, {1, 6, 7, extents.back()}), n.constant({int8, 0.0001F}, extents, values)},
                type);
        return sets_bits(run_on_every_u85(n), "weight_format", ethosu::u85::weight_format::sparse(true));
    };
    for (const kind type : {data, wide}) {
        CHECK(is_sparse(type, {40, 3, 3, 8}, -127));
        CHECK(is_sparse(type, {40, 1, 1, 260}, -127));
    }
    CHECK(!is_sparse(data, {40, 3, 3, 8}, -128));
}

TEST_CASE("U85: a dense layer has fast weights only if they are in SRAM and room is no concern") {
    net n;
    n.apply(op::fully_connected{}, {n.input(data, {1, 500}), n.weights({70, 500})}, other);
    const auto is_fast = [&](const options& chosen) {
        return sets_bits(run_on_every_u85(n, {}, chosen), "weight_format", ethosu::u85::weight_format::fast(true));
    };
    CHECK(is_fast({.memory = memory_mode::sram_only}));
    CHECK(!is_fast({.optimise = goal::size, .memory = memory_mode::sram_only}));
    CHECK(!is_fast({}));
}

TEST_CASE("U85: an int16 average has a lower limit") {
    CHECK(unary(op::average_pool_2d{.size = {128, 64}}, wide, {1, 128, 64, 1}, {}, ethos_u85_256) == none);
    CHECK(unary(op::average_pool_2d{.size = {128, 65}}, wide, {1, 128, 65, 1}, {}, ethos_u85_256) ==
          names{"int16_average"});
}

TEST_CASE("U85: chain buffer 2 is not the fast memory") {
    using namespace ethosu::u85;
    const auto uses_fast_memory = [](code region, int parameter, storage_mode storage) {
        list<u32> words;
        ethosu::command_writer<code> out{ethosu::u85::configurations[0].configuration_word(), architecture, words};
        out.set(region, parameter);
        out.set(code::ofm_precision, precision::storage(storage));
        out.command(code::elementwise);
        const int size = out.finish();
        return ethosu::payload::uses_fast_memory({reinterpret_cast<const u8*>(words.begin()), size});
    };
    CHECK(!uses_fast_memory(code::ofm_region, 2, storage_mode::chained));
    CHECK(uses_fast_memory(code::ofm_region, 2, storage_mode::tile2x2));
    CHECK(uses_fast_memory(code::dma_idx_region, 2, storage_mode::chained));
    CHECK(uses_fast_memory(code::dma_src_region, 2 | dma_region::indexed(true), storage_mode::chained));
}
