#pragma once

#include <npuq/camera/head.hpp>

// Decodes the heads that Ultralytics exports. An entry starts with a box: the x and y of its centre, its width and its
// height. The model has applied anchors and sigmoids already.
namespace npuq::camera {

struct yolo_options {
    int classes = 0;  ///< it must be given, since it tells the axes of a head apart and shows up a wrong decoder
    float threshold = 0.25F;
    int extra_fields = 0;    ///< those after the scores, such as masks or key points, which are skipped
    bool in_pixels = false;  ///< boxes are in pixels of the input. The TFLite exporters give fractions of its size
};

inline namespace NPUQ_ISA_NAME {

inline constexpr int box_fields = 4;

enum class field_axis : int { first, last };

/// Finds the axis of a head that has `fields` fields. `usual` settles it if both have.
inline head_fields fields_of(const const_tensor_ref& head, i64 fields, field_axis usual) {
    if (!has_last_axes(head.shape, 2)) return {head};
    const int outer = head.shape[head.shape.rank() - 2], inner = head.shape.back();
    if (inner == fields && (outer != fields || usual == field_axis::last))
        return {.head = head, .entries = outer, .entry_step = inner, .field_step = 1};
    if (outer == fields) return {.head = head, .entries = inner, .entry_step = 1, .field_step = inner};
    return {head};
}

/// Gives a candidate for each entry whose best class reaches the threshold. With `objectness`, the field after the box
/// must reach it too, and so must the product of the two.
inline decoded decode_entries(const head_fields& boxes, const head_fields& scores, bool objectness,
                              const placement& placed, std::span<detection> room, const yolo_options& options) {
    const float x_unit = options.in_pixels ? 1 : static_cast<float>(placed.width);
    const float y_unit = options.in_pixels ? 1 : static_cast<float>(placed.height);
    const stored_threshold threshold{scores.head, options.threshold};
    const head_fields objects = boxes.after(box_fields);
    shortlist found{room};
    for (int entry = 0; entry < boxes.entries; ++entry) {
        if (objectness && threshold.best_of(objects, entry, 1) < 0) continue;
        const int label = threshold.best_of(scores, entry, options.classes);
        if (label < 0) continue;
        const float score = scores.real(entry, label) * (objectness ? objects.real(entry, 0) : 1);
        if (score < options.threshold) continue;
        const float x = boxes.real(entry, 0), y = boxes.real(entry, 1);
        const float half_width = boxes.real(entry, 2) / 2, half_height = boxes.real(entry, 3) / 2;
        const box edges = placed.to_frame({.top = (y - half_height) * y_unit,
                                           .left = (x - half_width) * x_unit,
                                           .bottom = (y + half_height) * y_unit,
                                           .right = (x + half_width) * x_unit});
        if (has_area(edges)) found.add({.box = edges, .score = score, .label = label});
    }
    return found.result();
}

inline status check(const const_tensor_ref& head, const placement& placed, std::span<detection> room,
                    const yolo_options& options) {
    if (options.classes < 1) return status::not_started("the options must give the number of classes");
    if (options.extra_fields < 0) return status::not_started("the number of extra fields must not be negative");
    return check(head, placed, options.threshold, room);
}

/// Decodes the head of YOLOv5, [1, boxes, 5 + classes]. A score is the objectness times that of the best class.
inline decoded decode_yolov5(const const_tensor_ref& head, const placement& placed, std::span<detection> room,
                             const yolo_options& options) {
    if (const status result = check(head, placed, room, options); !result) return {result};
    const head_fields all =
        fields_of(head, i64{options.classes} + options.extra_fields + box_fields + 1, field_axis::last);
    if (all.entries == 0) return {status::not_started("a YOLOv5 head must be [1, boxes, 5 + classes + extra fields]")};
    return decode_entries(all, all.after(box_fields + 1), /*objectness=*/true, placed, room, options);
}

/// Decodes the head of YOLOv8, [1, 4 + classes, boxes].
inline decoded decode_yolov8(const const_tensor_ref& head, const placement& placed, std::span<detection> room,
                             const yolo_options& options) {
    if (const status result = check(head, placed, room, options); !result) return {result};
    const head_fields all =
        fields_of(head, i64{options.classes} + options.extra_fields + box_fields, field_axis::first);
    if (all.entries == 0) return {status::not_started("a YOLOv8 head must be [1, 4 + classes + extra fields, boxes]")};
    return decode_entries(all, all.after(box_fields), /*objectness=*/false, placed, room, options);
}

/// Decodes a YOLOv8 whose boxes, [1, 4, boxes], and scores, [1, boxes, classes], are two outputs with a scaling each.
inline decoded decode_yolov8(const const_tensor_ref& boxes, const const_tensor_ref& scores, const placement& placed,
                             std::span<detection> room, const yolo_options& options) {
    if (const status result = check(boxes, placed, room, options); !result) return {result};
    if (const status result = check(scores); !result) return {result};
    const head_fields edges = fields_of(boxes, box_fields, field_axis::first);
    const head_fields classes = fields_of(scores, i64{options.classes} + options.extra_fields, field_axis::last);
    if (edges.entries == 0 || edges.entries != classes.entries)
        return {status::not_started(
            "the two heads of a YOLOv8 must be [1, 4, boxes] and [1, boxes, classes + extra fields]")};
    return decode_entries(edges, classes, /*objectness=*/false, placed, room, options);
}

}  // namespace NPUQ_ISA_NAME
}  // namespace npuq::camera
