/* The arithmetic that TOSA lacks, from what it has. Each is a Rewrite. */
#pragma once

#include "compiler/tosa/from_nn/kernel.h"

Value *divide_by_reciprocal(Builder *b, Op *op);
Value *floor_div_by_div(Builder *b, Op *op);
Value *floor_mod_by_div(Builder *b, Op *op);
Value *round_by_floor(Builder *b, Op *op);
Value *sign_by_select(Builder *b, Op *op);
Value *sqrt_by_pow(Builder *b, Op *op);
Value *pow_of_magnitude(Builder *b, Op *op);
Value *atan2_by_series(Builder *b, Op *op);
