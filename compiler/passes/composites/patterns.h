/* The families of recognize-composites' patterns, a file each. They expect canonical IR. */
#pragma once

#include "compiler/passes/match.h"

extern const Patterns activation_patterns, normalization_patterns, dilation_patterns, upsampling_patterns;
