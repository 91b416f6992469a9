#pragma once

// From a camera's frame to a model's input, and from a detector's output to boxes in that frame. None of it uses the
// heap or includes the compiler. docs/camera.md is the manual.
#include <npuq/camera/fill.hpp>
#include <npuq/camera/fomo.hpp>
#include <npuq/camera/yolo.hpp>
