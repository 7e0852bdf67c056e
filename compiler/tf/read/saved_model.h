/* What the parts of the SavedModel reader share. */
#pragma once

#include "compiler/tf/read/checkpoint.h"
#include "compiler/tf/read/import.h"
#include "compiler/tf/read/values.h"

/* A node of TensorFlow 2's object graph. */
typedef struct {
    Protobuf message;
    Protobuf tracked; /* the same object in the checkpoint */
    const Op *global;
} Object;

typedef struct {
    Importer importer; /* first, so that its callback can find the rest */
    Protobuf meta_graph;
    Checkpoint checkpoint;
    VECTOR(Object) objects;
    Map traces;            /* a function's name to the Protobuf of its SavedConcreteFunction */
    bool has_tracked;      /* the checkpoint's object graph has been read */
    Map variable_objects;  /* a variable's Node to its Object */
    Map restores, globals; /* in TensorFlow 1: a variable's name to where it is saved, and to its global */
} SavedModel;

/* A signature, or one trace of a saved tf.function. */
typedef struct {
    const char *key;
    Protobuf signature;
    Text trace;
} Entry;

typedef VECTOR(Entry) Entries;

/* In object_graph.c. */
void objects_read(SavedModel *model);
/* NULL after an error. */
Object *object_at(SavedModel *model, uint64_t id);
/* The saved functions by dotted path; `*top_count` of them, the first, are the root's own. */
Entries objects_list_functions(SavedModel *model, size_t *top_count);
void objects_import_function(SavedModel *model, const char *symbol, Text name);

/* In variables.c. Call `variables_prepare` before anything is planned, and `variables_bind` on each plan. */
void variables_prepare(SavedModel *model);
void variables_bind(SavedModel *model, Plan plan);
const Op *variable_of_node(Importer *importer, Node *node);
const Op *variable_of_object(SavedModel *model, Object *object);

/* Puts ports in the natural order of their names, which must differ. */
void ports_sort(Context *context, Ports ports);
