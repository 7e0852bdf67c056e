/* Immutable tensors.
 *
 * A small one is interned by content and printed in place. A large one is known by its identity and
 * printed by name. It is either a span of the model's own bytes or a recipe: an op applied to other
 * constants, evaluated in scratch memory when somebody opens it. So folding weights costs nothing until
 * the writer streams them out.
 *
 * No pass may act on which kind a constant is: after a full dump is read back, every recipe is a span. */
#pragma once

#include "compiler/ir/tensor.h"

enum { SMALL_CONSTANT_ELEMENTS = 32 };

typedef struct Constant Constant;

struct Constant {
    const Type *type;
    const void *data; /* may be unaligned; NULL for a recipe, or where a dump left the data out */
    bool is_splat;    /* large, and `data` is the one element that fills it */
    struct Recipe *recipe;
    bool is_elided;          /* a dump left out its data, or that of one that it is made from */
    const char *name, *text; /* given by the printer: to a large one and to any other */
};

/* The type must be static. `constant_view` does not copy large data, which must outlive the job. */
const Constant *constant_view(Context *context, const Type *type, const void *data);
const Constant *constant_copy(Context *context, const Type *type, const void *data);
const Constant *constant_splat(Context *context, const Type *type, const void *element);
const Constant *constant_filled(Context *context, const Type *type, double value);
const Constant *constant_integers(Context *context, const Type *type, const int64_t *values);
const Constant *constant_floats(Context *context, const Type *type, const double *values);
/* One whose data a dump left out. Opening it is an error that says so. */
const Constant *constant_elided(Context *context, const Type *type, const char *name);

/* A result of `op`, which has an evaluator, on those inputs. `types` are the static types of all its
 * results. The op itself is not kept. NULL after a failure, or for a small one made from elided data. */
const Constant *constant_recipe(Context *context, const Op *op, const Constant *const *inputs,
                                const Type *const *types, int result);

/* The data, to be read only. After a failure its values are arbitrary but it is there. */
typedef struct {
    Tensor tensor;
    void *scratch;
} OpenConstant;

OpenConstant constant_open(Context *context, const Constant *constant);
void constant_close(Context *context, OpenConstant *open);

/* Whether there are elements and all are equal, and to what. It may have to evaluate a recipe. */
bool constant_is_uniform(Context *context, const Constant *constant, double *value);

/* What an op's evaluator is given. Outputs of static type are allocated and not zeroed. */
typedef struct {
    Context *context;
    const Op *op; /* for its attributes, counts and source; its operands and results are not to be used */
    const Tensor *inputs;
    Tensor *outputs;
} Evaluation;

/* Allocates an output whose shape depends on the data. */
Tensor *evaluation_allocate(Evaluation *evaluation, int output, Shape shape);
