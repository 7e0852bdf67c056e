/* The checkpoint of a SavedModel: an index, which is a sorted table, and shards of raw tensor data.
 * A file is read when it is first needed, and whatever is handed out has had its checksum verified. */
#pragma once

#include "compiler/formats/protobuf.h"
#include "compiler/ir/format.h"

#define CHECKPOINT_INDEX "variables/variables.index"

/* Start with the first two members. */
typedef struct {
    Context *context;
    const ModelSource *source;
    ProtobufFile index;
    Map entries; /* a key to its Protobuf */
    Map shards;  /* a file name to its Text */
    int64_t shard_count;
} Checkpoint;

bool source_has_file(const ModelSource *source, const char *name);

bool checkpoint_has(Checkpoint *checkpoint, Text key);
/* `slice_text` is empty, or a saver's description of one part of a partitioned variable: "10 4 0,5:-".
 * NULL after an error. */
const Constant *checkpoint_tensor(Checkpoint *checkpoint, Text key, Text slice_text);
/* A scalar string; empty after an error. */
Text checkpoint_string(Checkpoint *checkpoint, Text key);
