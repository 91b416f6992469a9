#pragma once

#include <npuq/backends/ethosu/hardware.hpp>
#include <npuq/simulator/memory.hpp>
#include <npuq/simulator/register_file.hpp>

#include <cstring>

namespace npuq::simulation {

using ethosu::brick_depth;
using ethosu::volume;

/// Calls `body(i)` for each index below `count`. No call may depend on another. At -O2, GCC vectorises only loops of a
/// known length over memory that it knows not to overlap.
[[gnu::always_inline]] inline void for_each_index(int count, auto body) {
    constexpr int group = 16;
    int first = 0;
    for (; first + group <= count; first += group)
#ifndef __clang__
#pragma GCC ivdep
#endif
        for (int i = 0; i < group; ++i) body(first + i);
    for (; first < count; ++first) body(first);
}

/// The simulator refuses larger feature maps and weight tensors, so that their indices and sizes fit in an `int`.
inline constexpr int max_elements = 1 << 28;

/// The coordinates from `begin` up to `end`.
struct box {
    volume begin{0, 0, 0};
    volume end;
};

/// Where a feature map lies. An operation reads an input feature map (IFM), perhaps a second one (IFM2), and writes an
/// output feature map (OFM). Each has up to four tiles: 0 and 1 above, 2 and 3 below, the even ones on the left. A tile
/// is in NHWC order, or in NHCWB16, where each row is stored as bricks of 16 channels.
struct feature_map {
    volume shape;
    int element_bytes = 1;
    bool is_signed = false;
    int zero_point = 0;
    bool nhcwb16 = false;
    int region = 0;
    i64 bases[4]{};
    int left_width = 0, left_height = 0, right_height = 0;  ///< of the upper tiles
    i64 stride_y = 0, stride_x = 0, stride_c = 0;

    friend bool operator==(const feature_map&, const feature_map&) = default;

    constexpr int tile_at(int y, int x) const {
        return x < left_width ? (y < left_height ? 0 : 2) : (y < right_height ? 1 : 3);
    }

    i64 address(int y, int x, int c) const {
        const int tile = tile_at(y, x);
        const int row = tile < 2 ? y : y - (tile == 2 ? left_height : right_height);
        const int column = tile % 2 == 0 ? x : x - left_width;
        const i64 start = bases[tile] + row * stride_y;
        if (!nhcwb16) return start + column * stride_x + i64{c} * element_bytes;
        return start + c / brick_depth * stride_c + i64{brick_depth * column + c % brick_depth} * element_bytes;
    }

    /// Some adjacent channels of adjacent pixels in one tile.
    struct line {
        int y, x, c, pixels, channels;
        i64 start, step, run;  ///< the first pixel's address, the bytes to the next, and those of each

        extent span(int region) const {
            return {region, start + min((pixels - 1) * step, 0), start + max((pixels - 1) * step, 0) + run};
        }
    };

    void for_each_line(box area, auto visit) const {
        const int last = min(area.end.depth, shape.depth), right = min(area.end.width, shape.width);
        for (int y = max(area.begin.height, 0); y < min(area.end.height, shape.height); ++y)
            for (int c = area.begin.depth, count = 0; c < last; c += count) {
                count = nhcwb16 ? min(brick_depth - c % brick_depth, last - c) : last - c;
                for (int x = max(area.begin.width, 0), end = 0; x < right; x = end) {
                    end = x < left_width ? min(left_width, right) : right;
                    visit(line{.y = y,
                               .x = x,
                               .c = c,
                               .pixels = end - x,
                               .channels = count,
                               .start = address(y, x, c),
                               .step = nhcwb16 ? i64{brick_depth} * element_bytes : stride_x,
                               .run = i64{count} * element_bytes});
                }
            }
    }

    void add_to(footprint& bytes, box area) const {
        for_each_line(area, [&](const line& l) {
            if (l.step == l.run) return bytes.add(l.span(region));
            for (int i = 0; i < l.pixels; ++i) bytes.add({region, l.start + i * l.step, l.start + i * l.step + l.run});
        });
    }

    footprint bytes() const {
        footprint all;
        add_to(all, {.end = shape});
        return all;
    }

    int index(int y, int x, int c) const { return (y * shape.width + x) * shape.depth + c; }

    /// Every element less the zero point, in height, width, depth order.
    template <class Value = i32>
    list<Value> load(const memory& from) const {
        list<Value> values(static_cast<int>(shape.elements()));
        const auto copy = [&]<class T>(T) {
            for_each_line({.end = shape}, [&](const line& l) {
                const u8* source = from.read(l.span(region)).data + (l.start - l.span(region).begin);
                Value* target = &values[index(l.y, l.x, l.c)];
                for (int pixel = 0; pixel < l.pixels; ++pixel)
                    for_each_index(l.channels, [into = target + pixel * shape.depth, bytes = source + pixel * l.step,
                                                zero = zero_point](int i) {
                        T value;
                        std::memcpy(&value, bytes + i * int{sizeof(T)}, sizeof(T));
                        into[i] = static_cast<Value>(value - zero);
                    });
            });
        };
        if (element_bytes == 8) copy(i64{});
        else if (element_bytes == 4) copy(i32{});
        else if (element_bytes == 2) is_signed ? copy(i16{}) : copy(u16{});
        else is_signed ? copy(i8{}) : copy(u8{});
        return values;
    }

    /// Keeps the low bits of values that are too wide.
    template <class Value>
    void store(const memory& to, const list<Value>& values) const {
        const auto copy = [&]<class T>(T) {
            for_each_line({.end = shape}, [&](const line& l) {
                u8* target = to.write(l.span(region)) + (l.start - l.span(region).begin);
                const Value* source = &values[index(l.y, l.x, l.c)];
                for (int pixel = 0; pixel < l.pixels; ++pixel)
                    for_each_index(l.channels,
                                   [from = source + pixel * shape.depth, bytes = target + pixel * l.step](int i) {
                        const auto value = static_cast<T>(from[i]);
                        std::memcpy(bytes + i * int{sizeof(T)}, &value, sizeof(T));
                    });
            });
        };
        if (element_bytes == 8) copy(i64{});
        else if (element_bytes == 4) copy(i32{});
        else if (element_bytes == 2) copy(u16{});
        else copy(u8{});
    }
};

/// Gives `map`, which has its type and format already, a shape and the tiles in the registers of one port.
template <class Code>
constexpr feature_map read_tiles(const basic_register_file<Code>& registers, auto port, feature_map map, volume shape) {
    expect(shape.elements() <= max_elements, hazard::memory, "a feature map has ", shape.elements(), " elements");

    map.shape = shape;
    map.region = registers.parameter(at_port(Code::ifm_region, port), region_numbers);
    map.left_width = min(registers.count(at_port(Code::ifm_width0_m1, port)), shape.width);
    map.left_height = min(registers.count(at_port(Code::ifm_height0_m1, port)), shape.height);
    if (map.left_width < shape.width) map.right_height = registers.count(at_port(Code::ifm_height1_m1, port));
    map.stride_y = registers.stride(at_port(Code::ifm_stride_y, port));
    if (map.nhcwb16) map.stride_c = registers.stride(at_port(Code::ifm_stride_c, port));
    else map.stride_x = registers.stride(at_port(Code::ifm_stride_x, port));
    i64 address_bits = map.stride_y | map.stride_x | map.stride_c;
    for (const int y : {0, shape.height - 1})
        for (const int x : {0, shape.width - 1}) {
            const int tile = map.tile_at(y, x);
            map.bases[tile] = registers.address(at_port(Code::ifm_base0, port, tile));
            address_bits |= map.bases[tile];
        }
    const int alignment = map.nhcwb16 ? alignment_bytes : map.element_bytes;
    expect(address_bits % alignment == 0, hazard::alignment, "the bases and strides of ",
           name_of(at_port(Code::ifm_base0, port)), " must be multiples of ", alignment);
    return map;
}

}  // namespace npuq::simulation
