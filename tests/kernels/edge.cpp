#include "backend.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

std::span<std::byte> test::memory_before_a_fault() {
    constexpr std::size_t size = 4 << 20;
#ifdef __linux__
    static void* const start = mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(start, size, PROT_READ | PROT_WRITE) != 0) std::abort();
    return {static_cast<std::byte*>(start), size};
#else
    return {reinterpret_cast<std::byte*>(0x21000000), size};  // the SRAM of the Cortex-M55 board
#endif
}
