// What the tests of every generation's hazards share.
#pragma once

#include <doctest/doctest.h>

#include <concepts>
#include <string>

/// A command stream written by hand. Its run gives the simulator's message.
template <class T>
concept runnable_stream = requires(T s) {
    { s.run() } -> std::same_as<std::string>;
};

/// The message names the command, the cause and the hazard.
void faulty(runnable_stream auto s, const std::string& command, const std::string& cause, int hazard) {
    const std::string message = s.run();
    INFO(message);
    CHECK(message.starts_with(command));
    CHECK(message.find(" at byte ") != std::string::npos);
    CHECK(message.find(cause) != std::string::npos);
    CHECK(message.ends_with("(H" + std::to_string(hazard) + ")"));
}
