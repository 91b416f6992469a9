// Writes the image of a static model to standard output. MODEL and TARGET come from the command line.
#include <npuq/npuq.hpp>

#include <cstdio>

inline constexpr unsigned char bytes[] =
#include MODEL
    ;

#ifdef SMALL
constexpr npuq::goal goal = npuq::goal::size;
#else
constexpr npuq::goal goal = npuq::goal::speed;
#endif

int main() {
    const auto image = npuq::model<bytes, TARGET, {.optimise = goal, .allow_cpu = npuq::every_operator}>::image();
    return std::fwrite(image.data(), 1, image.size(), stdout) == image.size() ? 0 : 1;
}
