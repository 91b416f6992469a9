#include "round_trip.hpp"
#include "support.hpp"

using namespace test;

namespace {

/// Compresses, requires that decoding gives the weights back, and returns the bits for each weight.
double round_trip(const std::vector<int>& weights, int window = 64) {
    const test::decoded result = test::after_round_trip(weights, window);
    REQUIRE(result.weights == weights);
    return result.bits / static_cast<double>(weights.size());
}

std::vector<int> draw(int count, u32 seed, auto one) {
    std::mt19937 generator{seed};
    std::vector<int> weights(static_cast<std::size_t>(count));
    for (int& w : weights) w = clamp(static_cast<int>(one(generator)), -255, 255);
    return weights;
}

}  // namespace

TEST_CASE("weights of every spread, sparsity and length survive compression") {
    u32 seed = 0;
    for (const int count : {1, 2, 11, 12, 13, 100, 5000, 16384})
        for (const double spread : {0.4, 2.0, 9.0, 40.0, 200.0})
            for (const double zeros : {0.0, 0.3, 0.9, 0.999, 1.0})
                round_trip(draw(count, ++seed, [&](auto& g) {
                    return std::bernoulli_distribution{zeros}(g) ? 0 : std::normal_distribution{0.0, spread}(g);
                }));
}

TEST_CASE("evenly spread weights of every range survive compression") {
    for (u32 values = 1; values <= 511; ++values)
        round_trip(
            draw(600, values, [&](auto& g) { return static_cast<int>(g() % values) - static_cast<int>(values / 2); }));
}

TEST_CASE("an outlier among small weights keeps its quotient in range") {
    for (int outlier = -255; outlier <= 255; ++outlier) {
        std::vector<int> weights = draw(3000, 1, [](auto& g) { return g() % 8 == 0 ? -1 : 1; });
        weights[1500] = outlier;
        CHECK(round_trip(weights, 256) < 4);
        weights = draw(3000, 2, [](auto& g) { return std::normal_distribution{0.0, 6.0}(g); });
        weights[1500] = outlier;
        round_trip(weights, 256);
    }
}

TEST_CASE("compression comes close to the entropy") {
    CHECK(round_trip(draw(16384, 1, [](auto& g) { return static_cast<int>(g() % 255) - 127; })) < 8.02);
    CHECK(round_trip(draw(16384, 2, [](auto& g) { return std::normal_distribution{0.0, 20.0}(g); })) < 6.7);
    CHECK(round_trip(draw(16384, 3, [](auto& g) { return g() % 50 == 0 ? 100 : 0; })) < 0.4);
}

TEST_CASE("clustered weights get a palette, also when a rare value is not in it") {
    std::vector<int> weights = draw(16384, 4, [](auto& g) { return static_cast<int>(g() % 7) * 37 - 100; });
    CHECK(round_trip(weights) < 3.1);
    weights[777] = 5;
    CHECK(round_trip(weights) < 3.3);
    weights[778] = -255;
    round_trip(weights);
}
