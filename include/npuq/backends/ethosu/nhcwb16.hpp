#pragma once

#include <npuq/backends/ethosu/operation.hpp>
#include <npuq/plan/buffer.hpp>

namespace npuq::ethosu {

/// Makes buffers NHCWB16, in which the NPU moves 16 channels of adjacent pixels in one burst. That is possible when
/// everything that touches a buffer sees the same image in it, or whole bricks of that image.
class layout_chooser {
  public:
    /// `shared` marks the buffers that something else than the NPU's kernels touches.
    constexpr layout_chooser(list<plan::buffer>& buffers, const list<bool>& shared)
        : buffers_(buffers), images_(buffers.size()) {
        for (int i = 0; i < buffers.size(); ++i)
            images_[i].possible = !shared[i] && buffers[i].where == plan::region::arena;
    }

    /// `may_pad` allows a depth that has to be rounded up.
    constexpr void run(list<operation>& operations, bool may_pad) {
        for (const operation& op : operations) {
            for (const feature_map* map : {&op.ifm, &op.ifm2, &op.ofm}) observe(*map, may_pad);
            if (op.is(pooling_mode::reduce_sum)) images_[op.ifm.at.buffer].possible = false;  // Vela never does this
        }
        for (operation& op : operations)
            for (feature_map* map : {&op.ifm, &op.ifm2, &op.ofm}) convert(*map);
        for (int i = 0; i < buffers_.size(); ++i)
            if (const image& im = images_[i]; im.possible && im.element != 0)
                buffers_[i].bytes = buffers_[i].bytes / im.depth() * round_up(im.depth(), brick_depth);
    }

  private:
    struct image {
        bool possible = false;
        int element = 0, stride_y = 0, stride_x = 0;

        constexpr int width() const { return stride_y / stride_x; }
        constexpr int depth() const { return stride_x / element; }
    };

    constexpr void observe(const feature_map& map, bool may_pad) {
        if (!map.exists() || !images_[map.at.buffer].possible) return;
        image& im = images_[map.at.buffer];
        if (im.element == 0)
            im = {.possible = true, .element = bytes_of(map.type), .stride_y = map.stride_y, .stride_x = map.stride_x};
        const bool same_image =
            im.element == bytes_of(map.type) && im.stride_y == map.stride_y && im.stride_x == map.stride_x;
        im.possible = same_image && im.stride_x > 0 && im.stride_y > im.stride_x && im.stride_y % im.stride_x == 0 &&
                      buffers_[map.at.buffer].bytes % im.stride_y == 0;
        if (!im.possible) return;
        const int column = map.at.offset % im.stride_y / im.stride_x,
                  channel = map.at.offset % im.stride_x / im.element;
        const bool inside = channel + map.shape.depth <= im.depth() && column + map.shape.width <= im.width();
        // Padding adds less than half to an image of more than two bricks.
        const bool whole_bricks = im.depth() % brick_depth == 0 || (may_pad && im.depth() > 2 * brick_depth);
        im.possible = inside && whole_bricks && channel % brick_depth == 0;
    }

    constexpr void convert(feature_map& map) const {
        if (!map.exists() || !images_[map.at.buffer].possible) return;
        const image& im = images_[map.at.buffer];
        const int y = map.at.offset / im.stride_y, x = map.at.offset % im.stride_y / im.stride_x,
                  c = map.at.offset % im.stride_x / im.element;
        map.stride_x = brick_depth * im.element;
        map.stride_c = im.width() * map.stride_x;
        map.stride_y = divide_up(im.depth(), brick_depth) * map.stride_c;
        map.at.offset = y * map.stride_y + x * map.stride_x + c / brick_depth * map.stride_c;
    }

    list<plan::buffer>& buffers_;
    list<image> images_;
};

}  // namespace npuq::ethosu
