/* What can be known of a value before run time, without changing the IR. Answers are remembered until
 * context_forget, so asking about every value of a graph costs linear time. */
#pragma once

#include "compiler/nn/nn.h"

/* The value as a constant, if pure nn ops compute it from constants and known sizes; else NULL. A large
 * one is a recipe, so this is cheap for weights too. */
const Constant *nn_known_constant(Context *context, Value *value);

/* The one number that fills a known constant. */
bool nn_known_uniform(Context *context, Value *value, double *number);

/* All the elements of a known integer constant, in the arena. */
bool nn_known_ints(Context *context, Value *value, Ints *ints);

/* One element of a small integer or bool tensor: a number, the size of some tensor's axis, or neither. */
typedef struct {
    bool is_known;
    int64_t number;
    Value *tensor; /* the earliest that is sure to have this size; it stands before the value asked about */
    int axis;
} Entry;

typedef struct {
    const Entry *items;
    int count;
} Entries;

/* Shape vectors fold entry by entry. An integer or bool value of static shape and at most
 * SMALL_CONSTANT_ELEMENTS elements has an entry for each; for any other the count is -1. */
Entries nn_known_entries(Context *context, Value *value);

/* The size of an axis, as an entry. */
Entry nn_known_size(Context *context, Value *value, int axis);
/* Whether two entries are sure to be equal at run time. */
bool entry_same(Entry a, Entry b);

/* Makes a value that is in no IR stand for a tensor, so that a shape rule can be run on real data. It holds
 * while the tensor does, and may be done again and again without using more memory. */
void nn_assume(Context *context, Value *value, const Tensor *tensor);

/* Tells the sizes, one for each axis, of a value that no rule can see into. An empty entry says nothing. */
void nn_assume_sizes(Context *context, Value *value, const Entry *sizes);
