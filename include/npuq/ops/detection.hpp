#pragma once

#include <npuq/ops/common_rules.hpp>

namespace npuq::op {

/// The last step of an SSD detector: it decodes boxes and drops those that overlap a better one.
///
/// An anchor is a fixed box, given as its centre y, centre x, height and width. The network predicts for each anchor a
/// box encoding, four numbers that move and resize it, and a score for each class. Non-maximum suppression (NMS) then
/// drops a box if its intersection over union (IoU) with a better one is above a threshold.
///
/// Inputs: box encodings [1, anchors, 4 or more]; scores [1, anchors, classes], perhaps with one more column for the
/// background; anchors [anchors, 4].
/// Outputs: boxes, classes, scores, and the count of detections. Entries past the count are zero.
struct detection_postprocess {
    static constexpr std::string_view name = "TFLite_Detection_PostProcess";
    static constexpr signature takes{.inputs = {3, 3}, .types = real_types, .outputs = {4, 4}};
    static constexpr int encodings_input = 0, scores_input = 1, anchors_input = 2;
    static constexpr int box_coordinates = 4;

    // The attributes have the names of the operator's custom options.
    int max_detections = 10;
    int max_classes_per_detection = 1;
    int detections_per_class = 100;  ///< only with `use_regular_nms`
    flag use_regular_nms{};          ///< suppress within each class, instead of once by each box's best score
    float nms_score_threshold = 0;
    float nms_iou_threshold = 0.5F;
    int num_classes = 1;                                         ///< without the background
    float y_scale = 10, x_scale = 10, h_scale = 5, w_scale = 5;  ///< these divide the four numbers of an encoding

    static constexpr auto rules() {
        return rule_list(
            rules::has_scaling<3>, rules::per_tensor<3>, rules::symmetric_int16<3>,
            rules::result_is<element_type::float32>,
            rule{"detection_types", "boxes, scores and anchors must each be float32, uint8, int8 or int16",
                 [](const call& c, interval) {
            for (const int i : {scores_input, anchors_input})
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

    constexpr inferred infer(const call& c) const { return infer_each_output(*this, c); }

    constexpr text misfit(const call& c) const {
        const shape& boxes = c.input(encodings_input).shape;
        const shape& scores = c.input(scores_input).shape;
        const shape& anchors = c.input(anchors_input).shape;
        if (boxes.rank() != 3 || boxes[0] != 1 || boxes[2] < box_coordinates)
            return format("the boxes are ", boxes, " and need to be [1, anchors, 4]");
        const int anchor_count = boxes[1];
        if (anchors != shape{anchor_count, box_coordinates})
            return format("the anchors are ", anchors, " and need to be [", anchor_count, ", 4]");
        if (scores.rank() != 3 || scores[0] != 1 || scores[1] != anchor_count)
            return format("the scores are ", scores, " and need to be [1, ", anchor_count, ", classes]");
        const int columns = scores[2];
        if (num_classes < 1 || (columns != num_classes && columns - 1 != num_classes))
            return format("the scores have ", columns, " columns for ", num_classes,
                          " classes and perhaps a background");
        if (max_detections < 1 || max_classes_per_detection < 1 || (use_regular_nms && detections_per_class < 1))
            return format("a count of detections or classes is below 1");
        return {};
    }

    constexpr shape output_shape(const call& /*c*/, int output) const {
        constexpr int boxes_output = 0, count_output = 3;
        const int entries = shape{max_detections, max_classes_per_detection}.elements();  // a product that saturates
        if (output == count_output) return {1};
        return output == boxes_output ? shape{1, entries, box_coordinates} : shape{1, entries};
    }
};

}  // namespace npuq::op
