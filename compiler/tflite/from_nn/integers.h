/* Exact integer ops from the few that TFLite has. Each is a Rewrite. */
#pragma once

#include "compiler/tflite/from_nn/kernel.h"

Value *emulate_abs(Builder *b, Op *op);
Value *emulate_sign(Builder *b, Op *op);
Value *emulate_division(Builder *b, Op *op); /* div and floor_div of i64 */
Value *emulate_not(Builder *b, Op *op);
Value *emulate_bitwise(Builder *b, Op *op); /* and, or and xor */
Value *emulate_shift_left(Builder *b, Op *op);
Value *emulate_shift_right(Builder *b, Op *op);
Value *emulate_u64_cast(Builder *b, Op *op);
