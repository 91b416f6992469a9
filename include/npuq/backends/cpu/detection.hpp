#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ir/box.hpp>
#include <npuq/ops/detection.hpp>
#include <npuq/quant/real.hpp>

#include <limits>

namespace npuq::inline NPUQ_ISA_NAME::kernels {

/// Suppression takes the best remaining candidate again and again, so nothing is sorted, and only the boxes of
/// candidates are decoded. Of equal scores the lower index wins, as in TFLite.
///
/// Operands: boxes, scores, anchors; the four outputs; candidates; kept boxes.
struct detector {
    static constexpr std::string_view name = "detection";
    static constexpr int variants = 1;

    struct format {
        element_type type = element_type::float32;
        scaling quantized;
    };

    op::detection_postprocess op;
    int anchors = 1, box_length = 4, columns = 1;
    format inputs[3];

    static constexpr detector of(const op::detection_postprocess& op, const call& c) {
        detector k{op, c.input(0).shape[1], c.input(0).shape[2], c.input(1).shape[2], {}};
        for (int i = 0; i < 3; ++i) k.inputs[i] = {c.input(i).type, c.input(i).quant.first};
        return k;
    }

    constexpr i64 candidate_bytes() const { return i64{sizeof(float)} * anchors; }
    constexpr i64 kept_bytes() const { return i64{sizeof(box)} * most_kept(); }

    constexpr int most_kept() const {
        return min(op.use_regular_nms ? op.detections_per_class : op.max_detections, anchors);
    }

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        const int entries = op.max_detections * op.max_classes_per_detection;
        for (int i = 0; i < 3; ++i) __builtin_memset(memory.pointers[3 + i], 0, to_size(entries * (i == 0 ? 16 : 4)));
        *memory.get<float>(6) =
            static_cast<float>(op.use_regular_nms ? detect_by_class(memory) : detect_by_box(memory));
    }

  private:
    /// Below every score that can pass, and not infinite, so that -ffinite-math-only keeps its meaning.
    static constexpr float dropped = std::numeric_limits<float>::lowest();

    float read(const operands& memory, int input, int index) const {
        return with_storage(inputs[input].type, [&]<class T>(T) {
            if constexpr (std::same_as<T, float>) return memory.get<float>(input)[index];
            else if constexpr (sizeof(T) > 2) return 0.0F;  // validation refuses these types
            else return inputs[input].quantized.dequantize(memory.get<T>(input)[index]);
        });
    }

    float score(const operands& memory, int anchor, int label) const {
        return read(memory, 1, anchor * columns + columns - op.num_classes + label);
    }

    /// Scaling keeps the order, so the stored numbers are compared.
    float best_score(const operands& memory, int anchor) const {
        return with_storage(inputs[1].type, [&]<class T>(T) {
            const T* row = memory.get<T>(1) + anchor * columns + columns - op.num_classes;
            T best = row[0];
            for (int i = 1; i < op.num_classes; ++i) best = max(best, row[i]);
            if constexpr (std::same_as<T, float>) return best;
            else if constexpr (sizeof(T) > 2) return 0.0F;
            else return inputs[1].quantized.dequantize(best);
        });
    }

    box decode(const operands& memory, int anchor) const {
        const auto code = [&](int i, float scale) { return double{read(memory, 0, anchor * box_length + i)} / scale; };
        const auto prior = [&](int i) { return double{read(memory, 2, anchor * 4 + i)}; };
        const auto y = static_cast<float>(code(0, op.y_scale) * prior(2) + prior(0)),
                   x = static_cast<float>(code(1, op.x_scale) * prior(3) + prior(1));
        const float half_height = real::to_float(0.5 * real::exp(code(2, op.h_scale)) * prior(2)),
                    half_width = real::to_float(0.5 * real::exp(code(3, op.w_scale)) * prior(3));
        return {y - half_height, x - half_width, y + half_height, x + half_width};
    }

    /// Calls `keep(anchor, box, score)` for each box that survives, best first, for as long as that returns true.
    void suppress(const operands& memory, auto score_of, auto keep) const {
        auto* candidates = memory.get<float>(7);
        box* kept = memory.get<box>(8);
        for (int anchor = 0; anchor < anchors; ++anchor) {
            const float value = score_of(anchor);
            candidates[anchor] = value >= op.nms_score_threshold ? value : dropped;
        }
        for (int count = 0; count < most_kept();) {
            int best = 0;
            float value = candidates[0];
            for (int anchor = 1; anchor < anchors; ++anchor)
                if (candidates[anchor] > value) best = anchor, value = candidates[anchor];
            if (value <= dropped) return;
            candidates[best] = dropped;
            kept[count] = decode(memory, best);
            bool clear = true;
            for (int i = 0; clear && i < count; ++i) clear = !(kept[i].overlap(kept[count]) > op.nms_iou_threshold);
            if (clear && !keep(best, kept[count++], value)) return;
        }
    }

    static void write(const operands& memory, int entry, const box& where, float label, float value) {
        memory.get<box>(3)[entry] = where, memory.get<float>(4)[entry] = label, memory.get<float>(5)[entry] = value;
    }

    int detect_by_box(const operands& memory) const {
        const int labels = min(op.max_classes_per_detection, op.num_classes);
        int count = 0;
        suppress(memory, [&](int anchor) { return best_score(memory, anchor); },
                 [&](int anchor, const box& where, float /*value*/) {
            for (int rank = 0, last = -1; rank < labels; ++rank) {
                last = next_label(memory, anchor, last);
                write(memory, count * op.max_classes_per_detection + rank, where, static_cast<float>(last),
                      score(memory, anchor, last));
            }
            return ++count > 0;
        });
        return count;
    }

    /// The best label of an anchor that ranks below `last`.
    int next_label(const operands& memory, int anchor, int last) const {
        int best = -1;
        for (int label = 0; label < op.num_classes; ++label) {
            const float value = score(memory, anchor, label);
            const bool below = last < 0 || value < score(memory, anchor, last) ||
                               (value == score(memory, anchor, last) && label > last);
            if (below && (best < 0 || value > score(memory, anchor, best))) best = label;
        }
        return max(best, 0);
    }

    /// The outputs are kept sorted by score.
    int detect_by_class(const operands& memory) const {
        const float* scores = memory.get<float>(5);
        int count = 0;
        for (int label = 0; label < op.num_classes; ++label)
            suppress(memory, [&](int anchor) { return score(memory, anchor, label); },
                     [&](int /*anchor*/, const box& where, float value) {
                if (count == op.max_detections && value <= scores[count - 1]) return false;
                int entry = (count = min(count + 1, op.max_detections)) - 1;
                for (; entry > 0 && scores[entry - 1] < value; --entry)
                    write(memory, entry, memory.get<box>(3)[entry - 1], memory.get<float>(4)[entry - 1],
                          scores[entry - 1]);
                write(memory, entry, where, static_cast<float>(label), value);
                return true;
            });
        return count;
    }
};

constexpr void lower(const op::detection_postprocess& op, const call& c, const lowering& to) {
    const detector k = detector::of(op, c);
    auto places = to.addresses();
    places.add(to.plan.scratch(k.candidate_bytes()));
    places.add(to.plan.scratch(k.kept_bytes()));
    to.add_step(k, places);
}

}  // namespace npuq::inline NPUQ_ISA_NAME::kernels
