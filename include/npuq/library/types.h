// The types that the headers of all models share. They are C99.
#ifndef NPUQ_LIBRARY_TYPES_H
#define NPUQ_LIBRARY_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// The types of a tensor's elements.
enum {
    NPUQ_INT8 = 1,
    NPUQ_UINT8,
    NPUQ_INT16,
    NPUQ_INT32,
    NPUQ_INT64,
    NPUQ_FLOAT32,
    NPUQ_BOOL,
    NPUQ_UINT32,
    NPUQ_UINT64
};

/// An input or an output. Its elements are dense and row-major, and q stands for scale * (q - zero_point).
typedef struct npuq_tensor {
    void* data;  ///< NULL for an input that the caller owns
    size_t bytes;
    const char* name;
    int type;  ///< NPUQ_INT8 and so on
    int rank;
    int shape[6];
    float scale;  ///< 0 if the tensor is not quantized, or has a scale for each index along an axis
    int zero_point;
} npuq_tensor;

/// One command stream and its memory, in the form that ethosu_invoke_v3 takes.
typedef struct npuq_job {
    const void* payload;
    size_t payload_bytes;
    int region_count;
    uint64_t bases[8];
    size_t sizes[8];
    bool new_constants;    ///< false if the device has been given this payload and these constants
    const void* original;  ///< the same job for a C++ device; see npuq::library::forward
} npuq_job;

/// What a device says of a job.
typedef struct npuq_result {
    const char* failure;  ///< NULL on success
    bool started;         ///< false if it gave up before the NPU began; then the model keeps its state
} npuq_result;

/// One step of a run: a call of one kernel of the CPU, or of one command stream.
typedef struct npuq_step {
    int index;           ///< among the model's steps
    int operator_index;  ///< in the model's file; for a stream, that of its first operator
    const char* name;    ///< of that operator; it has no terminating zero
    int name_length;
    bool on_npu;
} npuq_step;

#endif
