#include <npuq/xtensor.hpp>

#include <doctest/doctest.h>

#include <limits>

using namespace npuq;

TEST_CASE("a view shares the elements of its tensor") {
    tensor<qint8<0.5F, 1>, 2, 3> values;
    auto view = arrays::view(values);
    view(1, 2) = 9;
    CHECK(values.raw()[5] == 9);
    CHECK(arrays::dequantize(values.view())(1, 2) == 4);
}

TEST_CASE("expressions are quantized for each tensor or along an axis") {
    const xt::xarray<float> reals{{1, -2, 300}, {0.26F, 4, -8}};
    CHECK(arrays::quantize<qint8<0.5F, 1>>(reals * 2) == xt::xarray<i8>{{5, -7, 127}, {2, 17, -31}});

    using Columns = qint8_per_axis<-1, std::array{0.25F, 2.0F, 4.0F}>;
    tensor<Columns, 2, 3> values;
    arrays::view(values) = arrays::quantize<Columns>(reals);
    CHECK(values == tensor<Columns, 2, 3>{{4, -1, 75, 1, 2, -2}});
    CHECK(arrays::dequantize(values) == xt::xarray<float>{{1, -2, 300}, {0.25F, 4, -8}});
    CHECK_THROWS_AS(arrays::quantize<Columns>(xt::xarray<float>{1, 2}), std::invalid_argument);
}

TEST_CASE("calibration covers the samples and real zero") {
    CHECK(arrays::calibrate({1, 255, 7}) == scaling{1, -128});
    CHECK(arrays::calibrate({-55, 200}, element_type::uint8) == scaling{1, 55});
    CHECK(arrays::calibrate({-254, 3}, element_type::int8, arrays::symmetry::symmetric) == scaling{2, 0});
    CHECK(arrays::calibrate({32767, -1}, element_type::int16) == scaling{1, 0});
    CHECK(is_valid_scale(arrays::calibrate({0, 0}).scale));

    const xt::xarray<float> samples{{127, -508}, {-254, 1}};
    CHECK(arrays::calibrate_per_axis(samples, 0) == std::vector<scaling>{{4, 0}, {2, 0}});
    CHECK(arrays::calibrate_per_axis(samples, -1) == std::vector<scaling>{{2, 0}, {4, 0}});
    CHECK_THROWS_AS(arrays::calibrate_per_axis(samples, 2), std::invalid_argument);
    CHECK_THROWS_AS(arrays::calibrate({1, std::numeric_limits<float>::infinity()}), std::invalid_argument);
}
