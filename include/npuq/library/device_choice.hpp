#pragma once

// Settles which device a model's library calls. For each word KEY that a value follows, the build has defined
// NPUQ_GIVEN_KEY as that value in quotes, and NPUQ_GIVEN_KEY_IS_value.

#if defined(NPUQ_GIVEN_TARGET_IS_cpu) || defined(NPUQ_GIVEN_TARGET_IS_portable_cpu) || !defined(NPUQ_GIVEN_TARGET)
#define NPUQ_CALLS_NOTHING
#elif defined(NPUQ_GIVEN_DEVICE_IS_simulator)
#define NPUQ_CALLS_SIMULATOR
#elif defined(NPUQ_GIVEN_DEVICE_IS_core_driver)
#define NPUQ_CALLS_CORE_DRIVER
#elif defined(NPUQ_GIVEN_DEVICE_IS_blocking_driver)
#define NPUQ_CALLS_BLOCKING_DRIVER
#elif defined(NPUQ_GIVEN_DEVICE)
#define NPUQ_CALLS_APPLICATION
#elif defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE != 'A'
#define NPUQ_CALLS_CORE_DRIVER
#else
#define NPUQ_CALLS_SIMULATOR
#endif

#if (defined(NPUQ_CALLS_CORE_DRIVER) || defined(NPUQ_CALLS_BLOCKING_DRIVER)) && !__has_include(<ethosu_driver.h>)
#error "the model needs ethosu_driver.h: link its library with Arm's core driver, or give it DEVICE own"
// The compiler goes on after that error. With a device that needs no driver, it does not bury it under a hundred more.
#undef NPUQ_CALLS_CORE_DRIVER
#undef NPUQ_CALLS_BLOCKING_DRIVER
#define NPUQ_CALLS_APPLICATION
#endif
