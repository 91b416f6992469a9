#pragma once

#include <npuq/ethosu/operation.hpp>

namespace npuq::ethosu {

constexpr int stream_bytes(const weight_streams& streams, const list<plan::buffer>& buffers) {
    int bytes = 0;
    for (int i = 0; i < 2 * streams.cores; ++i) bytes += buffers[streams.first + i].bytes;
    return bytes;
}

/// Each block of an output reads all its weights again, which is slow from flash. Such weights are copied to SRAM
/// while the kernel before runs.
constexpr list<operation> with_prefetch(const list<operation>& kernels, list<plan::buffer>& buffers,
                                        plan::region where) {
    constexpr int largest_copy = 64 * 1024;
    list<operation> result;
    for (operation op : kernels) {
        const bool rereads = op.block.height < op.output.shape.height || op.block.width < op.output.shape.width;
        const int bytes = stream_bytes(op.weights, buffers);
        if (op.weights.exists() && !result.empty() && result.back().weights.first == op.weights.first) {
            op.weights = result.back().weights;
        } else if (op.weights.exists() && rereads && bytes <= largest_copy) {
            op.weights.copy = {buffers.add({where, bytes})};
            result.insert(greatest(result.size() - 1, 0), {.what = code::dma_start,
                                                           .node = op.node,
                                                           .input = {.at = {op.weights.first}},
                                                           .output = {.at = op.weights.copy},
                                                           .transfer_bytes = bytes});
        }
        result.add(op);
    }
    return result;
}

}  // namespace npuq::ethosu
