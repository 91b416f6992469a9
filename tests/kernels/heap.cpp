// The heap of a test on the emulated Cortex-M55, which is the upper part of the board's DDR.
#include <utility>

extern "C" void* _sbrk(int more) {                           // NOLINT(bugprone-reserved-identifier)
    static char* end = reinterpret_cast<char*>(0x61000000);  // NOLINT(performance-no-int-to-ptr)
    return std::exchange(end, end + more);
}
