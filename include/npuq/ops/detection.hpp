#pragma once

#include <npuq/ops/common_rules.hpp>

namespace npuq::op {

/// Decodes boxes against anchors and suppresses those that overlap.
///
/// Inputs: box encodings [1, anchors, 4 or more], scores [1, anchors, classes or one more], anchors [anchors, 4].
/// Outputs: boxes, classes, scores, and the count of detections. Entries past the count are zero.
struct detection_postprocess {
    static constexpr std::string_view name = "TFLite_Detection_PostProcess";
    static constexpr signature takes{.inputs = {3, 3}, .types = real_types, .outputs = {4, 4}};

    int max_detections = 10;
    int max_classes_per_detection = 1;
    int detections_per_class = 100;
    flag use_regular_nms{};  ///< suppress within each class, instead of once by each box's best score
    float nms_score_threshold = 0;
    float nms_iou_threshold = 0.5F;
    int num_classes = 1;  ///< without the background
    float y_scale = 10, x_scale = 10, h_scale = 5, w_scale = 5;

    static constexpr auto rules() {
        return rule_list(
            rules::has_scaling<3>, rules::per_tensor<3>, rules::symmetric_int16<3>,
            rules::result_is<element_type::float32>,
            rule{"detection_types", "boxes, scores and anchors must each be float32, uint8, int8 or int16",
                 [](const call& c, interval) {
            for (const int i : {1, 2})
                if (!real_types.contains(c.input(i).type)) return format("input ", i, " is ", name_of(c.input(i).type));
            return text{};
        }},
            rule{"iou_threshold", "the threshold of intersection over union (IoU) must be above 0 and at most 1",
                 [](const call& c, interval) {
            const float threshold = c.as<detection_postprocess>().nms_iou_threshold;
            return unless(is_valid_scale(threshold) && threshold <= 1, "it is ", threshold);
        }},
            rule{"box_scales", "the four scales of the box encoding must be finite and positive",
                 [](const call& c, interval) {
            const auto op = c.as<detection_postprocess>();
            for (const float scale : {op.y_scale, op.x_scale, op.h_scale, op.w_scale})
                if (!is_valid_scale(scale)) return format("one is ", scale);
            return text{};
        }});
    }

    static constexpr element_type result_type(const call& /*c*/) { return element_type::float32; }

    constexpr inferred infer(const call& c) const {
        const shape &boxes = c.input(0).shape, &scores = c.input(1).shape, &anchors = c.input(2).shape;
        if (boxes.rank() != 3 || boxes[0] != 1 || boxes[2] < 4)
            return format("the boxes are ", boxes, " and need to be [1, anchors, 4]");
        if (anchors != shape{boxes[1], 4})
            return format("the anchors are ", anchors, " and need to be [", boxes[1], ", 4]");
        if (scores.rank() != 3 || scores[0] != 1 || scores[1] != boxes[1])
            return format("the scores are ", scores, " and need to be [1, ", boxes[1], ", classes]");
        if (num_classes < 1 || (scores[2] != num_classes && scores[2] - 1 != num_classes))
            return format("the scores have ", scores[2], " columns for ", num_classes,
                          " classes and perhaps a background");
        if (min(min(max_detections, max_classes_per_detection), use_regular_nms ? detections_per_class : 1) < 1)
            return format("a count of detections or classes is below 1");
        const int entries = shape{max_detections, max_classes_per_detection}.elements();
        return list<shape>{{1, entries, 4}, {1, entries}, {1, entries}, {1}};
    }
};

}  // namespace npuq::op
