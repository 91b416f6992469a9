#include <npuq/npuq.hpp>

#include <doctest/doctest.h>

using namespace npuq;

TEST_CASE("real values go into a tensor and come out again") {
    tensor<qint8<0.5F, 1>, 1, 3> stored;
    const float reals[] = {0.25F, -100, 3.1F};
    quantize_into(stored.view(), reals);
    CHECK(stored == decltype(stored){{2, -128, 7}});
    std::array<float, 3> again{};
    dequantize_into(again, stored);
    CHECK(again == std::array{0.5F, -64.5F, 3.0F});
}

TEST_CASE("top_k ranks by real value, and keeps equal ones in order") {
    constexpr auto best = top_k<3>(tensor<qint8<0.5F, 1>, 6>{{3, 9, -7, 5, 9, 5}});
    CHECK(std::array{best[0].index, best[1].index, best[2].index} == std::array<std::size_t, 3>{1, 4, 3});
    CHECK(best[2].value == 2);
    CHECK(top_k<1>(tensor<qint8_per_axis<0, std::array{1.0F, 3.0F}>, 2>{{5, 2}})[0].index == 1);
    CHECK(top_k<2>(tensor<float, 2>{{-2.0F, -1.0F}})[1].value == -2);
}

TEST_CASE("suppression keeps the best of each cluster of one label") {
    detection all[] = {{{0, 0, 2, 2}, 0.5F}, {{0, 1, 2, 3}, 0.9F}, {{0, 1, 2, 3}, 0.6F, 1}, {{0, -1, 2, 1}, 0.4F}};
    detection same[4];
    std::ranges::copy(all, same);
    const std::span<detection> kept = suppress(all, 0.33F);
    REQUIRE(kept.size() == 3);
    CHECK(std::array{kept[0].score, kept[1].score, kept[2].score} == std::array{0.9F, 0.6F, 0.4F});
    CHECK(suppress(same, 0.34F).size() == 4);
    CHECK(suppress({}, 0.5F).empty());
}
