/* TensorLists and TensorArrays, as dense tensors [length, element's sizes...].
 *
 * While a function is converted, a list is the result of a marker op on such a tensor. Only lowerings look at
 * markers, so all are dead in the end. */
#pragma once

#include "compiler/tf/to_nn/node.h"

/* Each holds for all lists for which the one before it does. */
typedef enum {
    NO_LIST,
    LIST_UNWRITTEN, /* only its length is known: the tensor is a vector */
    LIST_EVEN,      /* all elements have the tensor's sizes */
    LIST_UNEVEN,    /* the element that was written last has them, and the others may not */
} ListState;

ListState list_state(const Value *value);

/* How a value crosses the border of a branch or loop. A zeroed one is that of a plain tensor. */
typedef struct {
    ListState state;
    Element element;
    int rank; /* of an element */
    Entry sizes[MAX_RANK];
} ListForm;

/* Makes the form fit the value too, with sizes from outside `op`. Returns whether it changed. */
bool list_form_widen(Context *context, ListForm *form, Value *value, const Op *op);
Value *list_to_form(Builder *b, Value *value, const ListForm *form);
Value *list_from_form(Builder *b, Value *tensor, const ListForm *form);
